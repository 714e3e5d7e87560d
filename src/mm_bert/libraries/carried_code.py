"""The code that a saved model carries, so that it opens with `trust_remote_code=True` and without this package.

Transformers takes one flat folder of modules. So each that a class needs is copied under a name made from its path,
with its imports changed to match.
"""

import re
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

RELATIVE_IMPORT = re.compile(r"^(\s*from )(\.[\w.]*)(?= import )", re.MULTILINE)


def is_built_in(owner: type) -> bool:
    """A class of the user's lies outside the package, and so could not stand alone."""
    return owner.__module__.startswith("mm_bert.")


def auto_map_entry(owner: type) -> str:
    return f"{_flat_name(owner.__module__)}.{owner.__name__}"


def code_files(owner: type) -> dict[str, str]:
    """The name and the text of each file that a built-in class needs."""
    files, waiting = {}, [owner.__module__]
    while waiting:
        module = waiting.pop()
        if (name := f"{_flat_name(module)}.py") not in files:
            files[name], imported = _flattened(module)
            waiting += imported
    return files


def write_code(owner: type, folder: str | Path) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in code_files(owner).items():
        Path(folder, name).write_text(text, encoding="utf-8")


def _flat_name(module: str) -> str:
    return module.replace(".", "_")


@cache
def _flattened(module: str) -> tuple[str, list[str]]:
    spec, imported = find_spec(module), []
    assert spec is not None and spec.origin is not None

    def flatten(statement: re.Match[str]) -> str:
        imported.append(resolve_name(statement[2], spec.parent))
        return f"{statement[1]}.{_flat_name(imported[-1])}"

    return RELATIVE_IMPORT.sub(flatten, Path(spec.origin).read_text(encoding="utf-8")), imported
