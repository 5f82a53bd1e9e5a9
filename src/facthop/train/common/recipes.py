"""Reads a recipe, which is a TOML file of one run's settings, into a pydantic dataclass."""

import json
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from facthop.errors import InputError

CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False)
"""For every dataclass of settings. A misspelt name is an error, and not a default."""

DEBUG_FOLDER = Path(__file__).parents[1] / "debug"

Settings = TypeVar("Settings")

_OWN_COMMANDS = ("agent", "graph", "grpo", "tables")  # `train sft` runs the other tasks


def read_settings(path: Path, **defaults: Any) -> dict[str, Any]:
    """The file's settings, over those of the file that its `base` names, over the defaults. A folder of `examples`
    counts from the file that gives it."""
    return _read(path, defaults, ())


def _read(path: Path, defaults: dict[str, Any], seen: tuple[Path, ...]) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        if path.resolve() in seen:
            raise ValueError("its base leads back to itself")
        base = path.parent / settings.pop("base") if "base" in settings else None
    except (OSError, ValueError, TypeError) as error:
        raise _unusable(path, str(error)) from error
    settings = (_read(base, defaults, (*seen, path.resolve())) if base else defaults) | settings
    if isinstance(settings.get("examples"), str):
        settings["examples"] = path.parent / settings["examples"]
    return settings


def parse_settings(kind: type[Settings], settings: dict[str, Any], path: Path, *tasks: str) -> Settings:
    """The settings that were read from `path`, checked. If `tasks` are given, their `task` must be one of those."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if tasks and (task := settings.get("task")) not in tasks:
        raise _unusable(path, _task_fault(task, tasks))
    given = {name: value for name, value in settings.items() if name != "task" or name in names or not tasks}
    try:
        # As JSON, strict mode takes a table for a dataclass and text for a path, yet neither "8" nor true for a number.
        return TypeAdapter(kind).validate_json(json.dumps(given, default=str), strict=True)
    except ValidationError as error:
        choices = f"; choose from {', '.join(names)}" if given.keys() - set(names) else ""
        raise _unusable(path, explain(error) + choices) from error


def _task_fault(task: object, tasks: tuple[str, ...]) -> str:
    if task is None:
        return f'it lacks task = "{tasks[0]}"' if len(tasks) == 1 else f"it lacks a task, one of {', '.join(tasks)}"
    if task in _OWN_COMMANDS:
        return f"its task is {task}, which `facthop train {task}` runs"
    if tasks[0] in _OWN_COMMANDS:
        return f"its task is {task!r}, not {tasks[0]}; try `facthop train sft`"
    return f"its task is {task!r}; choose from {', '.join(tasks)}"


def explain(error: ValueError) -> str:
    """What is wrong with some settings, on one line."""
    if not isinstance(error, ValidationError):
        return str(error)
    faults: dict[str, str] = {}  # a union fails once for each of its members
    for fault in error.errors():
        name = ".".join(
            str(part) for part in fault["loc"] if not str(part).startswith(("[", "literal[", "constrained-"))
        )
        wanted = fault["msg"].removeprefix("Input ")
        if fault["type"] == "value_error":
            faults[name] = f"in {name}, " * bool(name) + str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            faults[name] = f"it lacks {name}"
        elif fault["type"] == "unexpected_keyword_argument":
            faults[name] = f"there is no setting {name!r}"
        else:
            faults[name] = (
                f"{faults[name]}, or {wanted}" if name in faults else f"{name} is {fault['input']!r}, and {wanted}"
            )
    return "; ".join(faults.values())


def _unusable(path: Path, reason: str) -> InputError:
    return InputError(f"Cannot use the recipe {path}: {reason}. See recipes/ for examples.")
