"""Imports a module of ours as soon as the program has imported a library, and not before."""

import sys
from contextlib import suppress
from contextvars import ContextVar
from importlib import import_module
from importlib.machinery import ModuleSpec
from itertools import dropwhile
from types import ModuleType
from typing import Any

_IS_LOADING = ContextVar("is_loading", default=False)  # whether this thread is inside an import that is watched


def import_after(library: str, module: str) -> None:
    """Imports `module` now if `library` is loaded. Otherwise a hook does so later, and then removes itself."""
    if library in sys.modules:
        import_module(module)
    else:
        sys.meta_path.insert(0, _Hook(library, module))


class _Hook:
    """Watches the imports of the library, and those of our own package.

    One of our modules may be the first to import the library. It is only half loaded at that moment, and `module` may
    need it, so the hook waits for the outermost of the watched imports to end.
    """

    def __init__(self, library: str, module: str) -> None:
        self.library, self.module = library, module
        self.package = module.partition(".")[0]

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self.library and not name.startswith(f"{self.package}."):
            return None
        later_finders = list(dropwhile(lambda finder: finder is not self, sys.meta_path))[1:]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later_finders)), None)
        if spec and spec.loader:
            spec.loader = _WatchedLoader(spec.loader, self)  # type: ignore[assignment]
        return spec

    def after_import(self) -> None:
        if self.library in sys.modules and not _IS_LOADING.get():
            with suppress(ValueError):  # another thread has removed it
                sys.meta_path.remove(self)
            import_module(self.module)


class _WatchedLoader:
    """Stands in for a module's own loader, and tells the hook when the module has run."""

    def __init__(self, loader: Any, hook: _Hook) -> None:
        self.loader, self.hook = loader, hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self.loader
        with _IS_LOADING.set(True):
            self.loader.exec_module(module)
        self.hook.after_import()
