"""Runs `mm-bert cache`."""

import argparse

from ..data.cache_folder import cache_folder, cache_sizes, clear_cache
from .printing import print_table


def run(arguments: argparse.Namespace) -> None:
    sizes = cache_sizes()
    if arguments.clear:
        clear_cache()
    title = f"{'Removed from' if arguments.clear else 'In'} {cache_folder()}"
    print_table(title, ["", ""], [[name, f"{size / 1e6:,.1f} MB"] for name, size in sizes.items()])
