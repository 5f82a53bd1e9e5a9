"""Calls into PDFium that its Python wrapper lacks, or makes too slowly for every letter of a page."""

import ctypes
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_float, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from facthop.formats.documents.pdf.geometry import Box

Floats = NDArray[np.float64]
Matrix = tuple[float, float, float, float, float, float]
WHITE = 250  # of 255, in each of red, green and blue


@cache
def fast(name: str) -> Callable[..., Any]:
    """PDFium's function with pointers as plain integers. It keeps the interpreter's lock, as it returns at once."""
    original = getattr(raw, name)

    def plain(kind: Any, pointer: Any) -> Any:
        return pointer if hasattr(kind, "contents") else kind

    prototype = ctypes.PYFUNCTYPE(plain(original.restype, c_size_t), *(plain(k, c_void_p) for k in original.argtypes))
    return prototype(ctypes.cast(original, c_void_p).value or 0)


def address(handle: Any) -> int:
    return ctypes.cast(handle.raw, c_void_p).value or 0


def results(name: str, *arguments: Iterable[int]) -> list[Any]:
    """What a function returns for each set of arguments."""
    return list(map(fast(name), *arguments))


def outputs(name: str, kind: type[np.generic], shape: tuple[int, int, int], *arguments: Iterable[int]) -> Floats:
    """What a function writes through its last arguments, a row for each call. `shape` is the number of calls, of
    those arguments, and of the values that each points to."""
    values = np.zeros(shape, kind)
    start, (row, step, _) = values.ctypes.data, values.strides
    pointers = (range(start + step * n, start + values.nbytes, row or 1) for n in range(shape[1]))
    deque(map(fast(name), *arguments, *pointers), 0)
    return values.reshape(shape[0], shape[1] * shape[2]).astype(float)


def _written(kind: Any, count: int, name: str, *arguments: int) -> list[Any]:
    values = (kind * count)()
    start, step = ctypes.addressof(values), ctypes.sizeof(kind)
    return values[:] if fast(name)(*arguments, *range(start, start + count * step, step)) else []


def floats(count: int, name: str, *arguments: int) -> list[float]:
    """What one call writes through its last `count` arguments; nothing if it fails."""
    return _written(c_float, count, name, *arguments)


def integers(count: int, name: str, *arguments: int) -> list[int]:
    return _written(c_int, count, name, *arguments)


def record(count: int, name: str, *arguments: int) -> list[float]:
    """The matrix, rectangle or quadrilateral that a function writes to its last argument."""
    values = (c_float * count)()
    fast(name)(*arguments, values)
    return values[:]


def wide_text(function: Callable[..., int], *arguments: Any) -> str:
    """The UTF-16 string that a function writes to a buffer."""
    buffer = ctypes.create_string_buffer(length := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), length)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def product(first: Sequence[float], then: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, m = then
    return a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + m


def moved(x: float, y: float, matrix: Matrix) -> tuple[float, float]:
    return x * matrix[0] + y * matrix[2] + matrix[4], x * matrix[1] + y * matrix[3] + matrix[5]


def moved_box(corners: Sequence[float], matrix: Matrix) -> Box:
    """The box between two opposite corners, once they are moved."""
    (x, y), (u, v) = moved(corners[0], corners[1], matrix), moved(corners[2], corners[3], matrix)
    return Box(min(x, u), min(y, v), max(x, u), max(y, v))
