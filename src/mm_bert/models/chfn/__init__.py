"""CHFN (Guo et al., 2022)."""
