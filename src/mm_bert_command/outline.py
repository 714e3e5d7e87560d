"""The command's options as plain data, from which a parser is made without importing the package.

The package declares the options. `make outline` writes them to outline.jsonl, and a test keeps the two equal.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

OUTLINE_FILE = Path(__file__).with_name("outline.jsonl")
TYPES = {"int": int, "float": float}  # the package's own parser checks the others


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, suggest_on_error=True, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See `{self.prog} --help`.\n")


def main_parser(version: str) -> tuple[Parser, Any]:
    """The parser, and the object to which its commands are added."""
    parser = Parser(prog="mm-bert", description="Sentiment from words, voice and face.")
    parser.add_argument("--version", action="version", version=f"mm-bert {version}")
    return parser, parser.add_subparsers(dest="command", required=True)


def parser_from_outline() -> Parser:
    first, *lines = map(json.loads, OUTLINE_FILE.read_text(encoding="utf-8").splitlines())
    parser, commands = main_parser(first["version"])
    for line in lines:
        if "command" in line:
            command = commands.add_parser(
                line["command"], help=line["help"], description=line["help"], epilog=line["epilog"]
            )
            group = command
        elif "group" in line:
            group = command.add_argument_group(line["group"])
        else:
            line |= {"type": TYPES[line["type"]]} if "type" in line else {}
            line |= {"action": argparse.BooleanOptionalAction} if line.get("action") == "either" else {}
            line |= {"metavar": tuple(line["metavar"])} if isinstance(line.get("metavar"), list) else {}
            group.add_argument(line.pop("name"), **line)
    return parser


def outline_of(version: str, commands: dict[str, argparse.ArgumentParser]) -> str:
    lines = [{"version": version}, *(line for name, each in commands.items() for line in _lines_of(name, each))]
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def _lines_of(name: str, command: argparse.ArgumentParser) -> Iterator[dict[str, Any]]:
    yield {"command": name, "help": command.description, "epilog": command.epilog}
    positionals, options, *groups = command._action_groups
    ungrouped = [*positionals._group_actions, *options._group_actions]
    yield from (_line_of(action) for action in ungrouped if action.dest != "help")
    for group in groups:
        yield {"group": group.title}
        yield from map(_line_of, group._group_actions)


def _line_of(action: argparse.Action) -> dict[str, Any]:
    line: dict[str, Any] = {"name": [*action.option_strings, action.dest][0], "help": action.help}
    if action.nargs == 0:
        return line | {"action": "either" if isinstance(action, argparse.BooleanOptionalAction) else "store_true"}
    details = {
        "nargs": action.nargs,
        "metavar": action.metavar,
        "choices": action.choices and list(action.choices),
        "required": action.required and bool(action.option_strings),
        "type": next((name for name, kind in TYPES.items() if kind is action.type), None),
    }
    return line | {key: value for key, value in details.items() if value}
