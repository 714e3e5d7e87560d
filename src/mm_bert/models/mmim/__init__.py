"""MMIM (Han, Chen and Poria, 2021)."""
