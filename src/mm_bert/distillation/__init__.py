"""Trains a small student on a teacher's scores."""
