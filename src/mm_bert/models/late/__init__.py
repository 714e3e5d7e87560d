"""Late fusion: the plain reference that any fusion has to beat."""
