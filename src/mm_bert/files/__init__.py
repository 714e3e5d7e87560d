"""Reads and writes files: text, JSON, typed values, results, and folders that must not be lost."""
