"""Searches for good settings, on validation data."""
