"""Fits the direct path before training: its experts, its factors, and which modalities are worth hearing."""
