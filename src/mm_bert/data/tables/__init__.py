"""Readers of users' tables and folders."""
