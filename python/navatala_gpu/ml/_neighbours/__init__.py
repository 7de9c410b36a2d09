"""Exact searches for near points, and the estimators that are made of them."""
