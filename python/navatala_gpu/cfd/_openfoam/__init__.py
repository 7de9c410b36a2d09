"""Reads OpenFOAM's files. Nothing in them is ever executed."""
