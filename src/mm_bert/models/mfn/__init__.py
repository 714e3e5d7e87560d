"""MFN (Zadeh et al., 2018)."""
