"""Knows the clips that a model has seen, and finds them again in other data."""
