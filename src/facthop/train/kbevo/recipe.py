"""The settings of two-phase training, from a recipe, a hardware preset and a site file."""

import math
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from facthop.errors import InputError
from facthop.evaluate.datasets import HUB_FILES
from facthop.methods.kbevo.index import LookupSettings
from facthop.methods.kbevo.phases import TURN_TOKENS
from facthop.models.llm.causal import BACKENDS

DEBUG = Path(__file__).parents[1] / "debug"
OWN = Path(__file__).with_name("own.toml")
HARDWARE = ("device_batch_size", "rollout_batch_size", "sharded", "gradient_checkpointing", "vllm_memory")
_CHOICES = {
    "backend": BACKENDS,
    "reward": ("f1", "ascii-f1", "em"),
    "extra_reward": ("none", "coverage", "size", "utilisation"),
    "correction": ("none", "raw", "truncated"),
    "phase_weight": ("count", "dynamic", "count-dynamic"),
}
_POSITIVE = (
    "batch_size device_batch_size rollout_batch_size validate_every save_every max_length bases answers epochs "
    "max_tokens turn_tokens temperature top_p clip epsilon"
)


@dataclass(frozen=True)
class Common:
    """`validation` is how many of the last examples or questions are held out. With `rank` 0, all weights train.
    `steps`, if given, replaces `epochs`."""

    model: str = ""
    rank: int = 0
    epochs: int = 1
    steps: int = 0
    batch_size: int = 16
    learning_rate: float = 5e-6
    weight_decay: float = 0.0
    warm_up: float = 0.1
    clip: float = 1.0
    seed: int = 42
    validation: int = 100
    validate_every: int = 100
    save_every: int = 25
    max_length: int = 4096
    lookup: LookupSettings = field(default_factory=LookupSettings)
    device_batch_size: int = 4
    rollout_batch_size: int = 32
    sharded: bool = False
    gradient_checkpointing: bool = False
    vllm_memory: float = 0.3

    def __post_init__(self) -> None:
        for settings in (self, self.lookup):
            for each in fields(settings):
                _check(each.name, getattr(settings, each.name), each.default)


def _check(name: str, value: Any, default: Any) -> None:
    if name == "phase_weight" and not isinstance(value, str):
        default = 1.0
    elif name in _CHOICES and value not in _CHOICES[name]:
        raise ValueError(f"{name} must be one of {', '.join(_CHOICES[name])}")
    kinds = (int, float) if type(default) is float else (type(default),)
    if isinstance(default, int | float | str) and type(value) not in kinds:
        raise ValueError(f"{name} must be a value like {str(default).lower()!r}")
    if type(default) in (int, float) and not (0 <= value < math.inf and (value or name not in _POSITIVE.split())):
        raise ValueError(f"{name} must be a number {'above 0' if name in _POSITIVE.split() else 'from 0 up'}")


@dataclass(frozen=True)
class SftRecipe(Common):
    """`new_model` holds the sizes of a Qwen3 model to start from nothing."""

    examples: list[str] = field(default_factory=list)
    new_model: dict[str, int] = field(default_factory=dict)
    phases: list[int] = field(default_factory=lambda: [1, 2])
    with_question: bool = False
    turn_tokens: int = TURN_TOKENS


@dataclass(frozen=True)
class GrpoRecipe(Common):
    """A step takes `batch_size` questions, `bases` for each, and `answers` from each base."""

    questions: str = ""
    most_questions: int = 0
    bases: int = 4
    answers: int = 8
    phase_weight: str | float = "count"
    reward: str = "f1"
    extra_reward: str = "none"
    format_reward: bool = False
    grounded_reward: float = 0.0
    distractors: int = 0
    epsilon: float = 1e-4
    correction: str = "raw"
    fixed_base: str = ""
    instructed: bool = False
    tiers: str = ""
    tier_ranges: list[list[int]] = field(default_factory=lambda: [[5, 7], [3, 7], [1, 7]])
    tier_switches: list[float] = field(default_factory=lambda: [0.33, 0.67])
    temperature: float = 1.0
    top_p: float = 0.95
    top_k: int = 4
    max_tokens: int = 1024
    backend: str = BACKENDS[0]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.answers == 1 and (self.bases == 1 or self.fixed_base):
            raise ValueError("a question needs two bases or two answers to compare")
        if len(self.tier_ranges) != len(self.tier_switches) + 1 or any(len(pair) != 2 for pair in self.tier_ranges):
            raise ValueError("tier_ranges needs one [low, high] more than tier_switches has points")
        if self.backend == "vllm" and self.correction == "raw" and self.temperature != 1:
            raise ValueError('vLLM reports raw probabilities at temperature 1 only; set correction = "none"')


@dataclass(frozen=True)
class Site:
    """What belongs to a cluster and not to an experiment. The Slurm script reads `slurm`."""

    data: str = "."
    runs: str = "."
    wandb: str | None = None
    slurm: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Place:
    """A recipe's files lie below `data`, and the folder that it starts from may lie below `runs`."""

    output: Path
    data: Path = Path()
    wandb: str | None = None
    runs: Path = Path()

    def source(self, name: str) -> str:
        return name if name in HUB_FILES else str(self.data / name)

    def model(self, name: str) -> str:
        return str(self.runs / name) if name and (self.runs / name).is_dir() else name


Kind = TypeVar("Kind", SftRecipe, GrpoRecipe)
TASKS = {SftRecipe: "two-phase", GrpoRecipe: "grpo"}


def settings_in(path: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    """`base` names another file, whose settings this one changes."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        if path.resolve() in seen:
            raise ValueError("its base leads back to itself")
        base = settings_in(path.parent / settings.pop("base"), (*seen, path.resolve())) if "base" in settings else {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}. See recipes/ for examples.") from error
    return base | settings


def load_recipe(kind: type[Kind], path: Path, hardware: Path | None = None) -> Kind:
    settings, layout = settings_in(path), settings_in(hardware) if hardware else {}
    if others := [name for name in layout if name not in HARDWARE]:
        raise InputError(f"{hardware} sets {others[0]}. A hardware preset sets only {', '.join(HARDWARE)}.")
    try:
        if settings.pop("task", None) != TASKS[kind]:
            raise ValueError(f'it lacks task = "{TASKS[kind]}"')
        settings["lookup"] = LookupSettings(**settings.get("lookup", {}))
        return kind(**settings | layout)
    except (ValueError, TypeError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}. See recipes/ for examples.") from error


def load_site(path: Path | None) -> Site:
    try:
        return Site(**settings_in(path)) if path else Site()
    except TypeError as error:
        raise InputError(f"Cannot use {path}: {error}. See recipes/kbevo/site.toml for an example.") from error
