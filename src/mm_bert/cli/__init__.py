"""The `mm-bert` command: argument parsing and printing only."""
