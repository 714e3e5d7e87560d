"""MAG-BERT (Rahman et al., 2020)."""
