"""Shapley values of fitted models."""
