"""Runs a pretrained text encoder from given embeddings, on real tokens only where that is faster."""
