"""Readers of the research corpora's own files."""
