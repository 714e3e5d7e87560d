"""Metrics, and scoring a model against labels."""
