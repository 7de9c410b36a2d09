"""The CFD solver against exact solutions and published results: python -m validation --help"""
