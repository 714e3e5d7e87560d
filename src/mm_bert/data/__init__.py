"""Reads every supported file into one clip schema."""
