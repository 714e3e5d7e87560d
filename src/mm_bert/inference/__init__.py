"""Scoring clips with a trained model."""
