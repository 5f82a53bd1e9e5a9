"""Reads the tensors of a PyTorch `.pth` file without PyTorch, and without unpickling it.

The file's index is written in pickle's notation. It is parsed as plain data: a name that it mentions stays a
string, and nothing is imported or called.
"""

import pickletools
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facthop.methods.g_reasoner.network.inputs import Floats

_TYPES = {"torch FloatStorage": "<f4", "torch HalfStorage": "<f2", "torch DoubleStorage": "<f8"}
_BFLOAT16 = "torch BFloat16Storage"
_LITERALS = ("BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "SHORT_BINUNICODE", "GLOBAL")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


class _Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]


def read_pth(path: Path) -> dict[str, Floats]:
    """The tensors under "model", in float32. Raises ValueError for anything else."""
    try:
        with zipfile.ZipFile(path) as archive:
            [index] = [name for name in archive.namelist() if name.endswith("/data.pkl")]
            saved = _parse(archive.read(index))
            folder = index.removesuffix("data.pkl")
            return {name: _tensor(archive, folder, call) for name, call in saved.get("model", saved).items()}
    except (zipfile.BadZipFile, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not a file of tensors saved by PyTorch ({error})") from error


def _parse(index: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def taken(count: int | None) -> list[Any]:
        start = marks.pop() if count is None else len(stack) - count
        items, stack[start:] = stack[start:], []
        return items

    for operation, argument, _ in pickletools.genops(index):
        match operation.name:
            case name if name in _LITERALS:
                stack.append(argument)
            case name if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case "EMPTY_DICT" | "EMPTY_LIST" as name:
                stack.append({} if name == "EMPTY_DICT" else [])
            case "MARK":
                marks.append(len(stack))
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3" as name:
                stack.append(tuple(taken(int(name[5:]) if name[5:] else None)))
            case "SETITEM" | "SETITEMS" as name:
                items = taken(2 if name == "SETITEM" else None)
                stack[-1].update(zip(items[::2], items[1::2], strict=True))
            case "APPEND" | "APPENDS" as name:
                items = taken(1 if name == "APPEND" else None)
                stack[-1].extend(items)
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "STACK_GLOBAL":
                stack.append(" ".join(taken(2)))
            case "REDUCE":
                call = _Call(*taken(2))
                stack.append({} if call.name == "collections OrderedDict" else call)
            case "BUILD":
                stack.pop()
            case "PROTO" | "FRAME" | "BINPERSID" | "STOP":
                pass
            case name:
                raise ValueError(f"it holds more than tensors ({name})")
    return stack[-1]


def _tensor(archive: zipfile.ZipFile, folder: str, call: Any) -> Floats:
    if not isinstance(call, _Call) or call.name != "torch._utils _rebuild_tensor_v2":
        raise ValueError("it holds more than tensors")
    (_, kind, key, *_), offset, shape, strides = call.arguments[:4]
    raw = archive.read(f"{folder}data/{key}")
    if kind == _BFLOAT16:
        flat = (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
    else:
        flat = np.frombuffer(raw, _TYPES[kind]).astype(np.float32)
    if np.prod(shape, dtype=object) > len(flat):
        raise ValueError("a tensor is larger than its data")
    # This constructor checks that the view lies within the data.
    return np.array(np.ndarray(shape, np.float32, flat, 4 * offset, [4 * stride for stride in strides]), order="C")
