"""TFN (Zadeh et al., 2017)."""
