"""Scores many files, and writes their results as it goes."""
