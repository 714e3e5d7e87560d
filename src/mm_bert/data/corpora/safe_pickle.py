"""Opens a pickle without running code, and without reading its arrays into memory.

Only NumPy arrays and plain containers are rebuilt, by the functions below: nothing that the file names is imported.
An array's bytes stay in the file, which is mapped, so a pickle larger than memory opens at once.
"""

import math
import mmap
import pickle
import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...errors import InputError
from ...libraries.failed_downloads import refuse_failed_download

SMALLEST_MAPPED = 1024  # bytes; shorter strings are ids and words
PLAIN_DTYPE = re.compile(r"[biufSUO]\d*")


def load_pickle(path: Path) -> Any:
    refuse_failed_download(path)
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        return _Unpickler(mapped, path.name).load()
    except InputError:
        raise
    except EOFError as error:
        raise InputError(f"{path.name} is truncated: it ends after {len(mapped):,} bytes. Fetch it again.") from error
    except Exception as error:  # damaged opcodes fail in every way that a stack machine can
        raise InputError(f"{path.name} is damaged, or is not a pickle ({type(error).__name__}: {error}).") from error


class _Unfinished:
    """Stands on the stack for an array or a dtype until its state arrives."""

    def __init__(self, finish: Callable[[Any], Any]) -> None:
        self.finish = finish
        self.value: Any = None


class _Memo(dict):
    def __getitem__(self, key: int) -> Any:
        entry = super().__getitem__(key)
        return entry.value if isinstance(entry, _Unfinished) else entry


def _dtype(code: str, *flags: Any) -> _Unfinished:
    if not PLAIN_DTYPE.fullmatch(code):
        raise pickle.UnpicklingError(f"the dtype {code!r} is not a plain one")
    return _Unfinished(lambda state: np.dtype("O" if code[0] == "O" else code).newbyteorder(state[1]))


def _array(data: Any, dtype: np.dtype, shape: tuple[int, ...], order: str = "C", axes: Any = None) -> np.ndarray:
    if dtype.hasobject:
        return np.fromiter(data, object, len(data)).reshape(shape)
    if isinstance(data, str):  # Python 2's bytes
        data = data.encode("latin-1")
    flat = np.frombuffer(data, dtype) if dtype.itemsize and math.prod(shape) else np.zeros(0, dtype)
    return flat.reshape(shape, order="F" if order == "F" else "C").transpose(axes or range(len(shape)))


def _array_from_state(state: tuple) -> np.ndarray:
    shape, dtype, is_fortran, data = state[-4:]
    return _array(data, dtype, shape, "F" if is_fortran else "C")


def _scalar(dtype: np.dtype, data: Any) -> Any:
    return _array(data, dtype, ())[()] if dtype.itemsize else dtype.type()


NUMPY = {
    "dtype": _dtype,
    "ndarray": None,  # only ever an argument of `_reconstruct`
    "_reconstruct": lambda *_: _Unfinished(_array_from_state),
    "_frombuffer": _array,
    "scalar": _scalar,
}
NUMPY_MODULES = re.compile(r"numpy(\._?core\.(multiarray|numeric))?")
PLAIN = {
    "builtins.list": list,
    "builtins.dict": dict,
    "builtins.set": set,
    "builtins.bytes": lambda: b"",
    "collections.OrderedDict": dict,
    "collections.defaultdict": lambda factory=None: {},
    "_codecs.encode": lambda text, encoding: text.encode("latin-1"),  # bytes, in protocol 2
}


def _bytes_loader(length_format: str) -> Callable[[_Unpickler], None]:
    def load(unpickler: _Unpickler) -> None:
        (length,) = struct.unpack(length_format, unpickler.source.read(struct.calcsize(length_format)))
        unpickler.stack.append(unpickler.source.view(length))

    return load


class _Source:
    """A mapped file that never returns less than was asked for."""

    def __init__(self, mapped: mmap.mmap) -> None:
        self.mapped = mapped

    def read(self, length: int) -> bytes:
        if len(data := self.mapped.read(length)) < length:
            raise EOFError
        return data

    def readline(self) -> bytes:
        if not (line := self.mapped.readline()).endswith(b"\n"):
            raise EOFError
        return line

    def view(self, length: int) -> bytes | memoryview:
        start = self.mapped.tell()
        if length < SMALLEST_MAPPED:
            return self.read(length)
        if start + length > len(self.mapped):
            raise EOFError
        self.mapped.seek(start + length)
        return memoryview(self.mapped)[start : start + length]


class _Unpickler(pickle._Unpickler):
    """The standard library's Python unpickler, since the C one cannot be kept from reading bytes into memory."""

    stack: list[Any]

    def __init__(self, mapped: mmap.mmap, file_name: str) -> None:
        self.source, self.file_name = _Source(mapped), file_name
        super().__init__(self.source, encoding="latin-1")
        self.memo = _Memo()

    def find_class(self, module: str, name: str) -> Any:
        if NUMPY_MODULES.fullmatch(module) and name in NUMPY:
            return NUMPY[name]
        if (full_name := f"{module.replace('__builtin__', 'builtins')}.{name}") in PLAIN:
            return PLAIN[full_name]
        raise InputError(
            f"{self.file_name} asks for {full_name}, which is refused because loading it could run code. A pickle "
            "may hold only NumPy arrays and plain containers."
        )

    def load_build(self) -> None:
        state, unfinished = self.stack.pop(), self.stack[-1]
        if not isinstance(unfinished, _Unfinished):
            raise pickle.UnpicklingError("only arrays and dtypes may be given a state")
        self.stack[-1] = unfinished.value = unfinished.finish(state)

    def skip_frame(self) -> None:
        """A frame is a hint to read ahead, which would hide where in the file an array lies."""
        self.source.read(8)

    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = pickle._Unpickler.dispatch | {
        pickle.BUILD[0]: load_build,
        pickle.FRAME[0]: skip_frame,
        pickle.BINBYTES[0]: _bytes_loader("<I"),
        pickle.BINBYTES8[0]: _bytes_loader("<Q"),
        pickle.BYTEARRAY8[0]: _bytes_loader("<Q"),
    }
