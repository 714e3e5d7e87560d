"""Configs, models and the processor.

The folder is flat and imports only its own siblings, so that a checkpoint can carry it to the Hub as remote code.
"""
