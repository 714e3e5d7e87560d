"""Self-MM (Yu et al., 2021)."""
