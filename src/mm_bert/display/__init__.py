"""Figures and tables as people read them."""
