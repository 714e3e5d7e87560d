"""LMF (Liu et al., 2018)."""
