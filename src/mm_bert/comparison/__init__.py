"""Trains a grid of models beside a text-only control, and reports whether voice and face helped."""
