"""Show the size of the cache of converted data and extracted features, or clear it."""

import argparse

from ..data.cache_folder import cache_folder, cache_sizes, clear_cache
from .printing import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove it; whatever is needed is made again")


def run(arguments: argparse.Namespace) -> None:
    sizes = cache_sizes()
    if arguments.clear:
        clear_cache()
    title = f"{'Removed from' if arguments.clear else 'In'} {cache_folder()}"
    print_table(title, ["", ""], [[name, f"{size / 1e6:,.1f} MB"] for name, size in sizes.items()])
