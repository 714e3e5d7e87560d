"""CM-BERT (Yang, Xu and Gao, 2020)."""
