"""Tells the speakers in a recording apart by their voices."""
