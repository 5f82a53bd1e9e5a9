"""The settings of two-phase training, from a recipe, a hardware preset and a site file."""

from dataclasses import field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from facthop.errors import InputError
from facthop.evaluate.datasets import HUB_FILES
from facthop.methods.kbevo.index import LookupSettings
from facthop.methods.kbevo.phases import TURN_TOKENS
from facthop.models.llm.causal import BACKENDS, Backend
from facthop.train.common.recipes import CONFIG, DEBUG_FOLDER, parse_settings, read_settings

DEBUG = DEBUG_FOLDER
OWN = Path(__file__).with_name("own.toml")
HARDWARE = ("device_batch_size", "rollout_batch_size", "sharded", "gradient_checkpointing", "vllm_memory")


@dataclass(frozen=True, config=CONFIG)
class CommonRecipe:
    """The settings that both trainers have. `validation` is how many of the last examples or questions are held out.
    With `rank` 0, all weights train. `steps`, if given, replaces `epochs`."""

    model: str = ""
    rank: NonNegativeInt = 0
    epochs: PositiveInt = 1
    steps: NonNegativeInt = 0
    batch_size: PositiveInt = 16
    learning_rate: NonNegativeFloat = 5e-6
    weight_decay: NonNegativeFloat = 0.0
    warm_up: NonNegativeFloat = 0.1
    clip: PositiveFloat = 1.0
    seed: NonNegativeInt = 42
    validation: NonNegativeInt = 100
    validate_every: PositiveInt = 100
    save_every: PositiveInt = 25
    max_length: PositiveInt = 4096
    lookup: LookupSettings = field(default_factory=LookupSettings)
    device_batch_size: PositiveInt = 4
    rollout_batch_size: PositiveInt = 32
    sharded: bool = False
    gradient_checkpointing: bool = False
    vllm_memory: NonNegativeFloat = 0.3

    def __post_init__(self) -> None:
        if min(self.lookup.top_k, self.lookup.threshold) < 0:
            raise ValueError("lookup.top_k and lookup.threshold must be numbers from 0 up")


@dataclass(frozen=True, config=CONFIG)
class SftRecipe(CommonRecipe):
    """The settings of supervised tuning. `new_model` holds the sizes of a Qwen3 model to start from nothing."""

    examples: list[str] = field(default_factory=list)
    new_model: dict[str, int] = field(default_factory=dict)
    phases: list[int] = field(default_factory=lambda: [1, 2])
    with_question: bool = False
    turn_tokens: PositiveInt = TURN_TOKENS


@dataclass(frozen=True, config=CONFIG)
class GrpoRecipe(CommonRecipe):
    """The settings of GRPO. A step takes `batch_size` questions, `bases` for each, and `answers` from each base."""

    questions: str = ""
    most_questions: NonNegativeInt = 0
    bases: PositiveInt = 4
    answers: PositiveInt = 8
    phase_weight: Literal["count", "dynamic", "count-dynamic"] | NonNegativeFloat = "count"
    reward: Literal["f1", "ascii-f1", "em"] = "f1"
    extra_reward: Literal["none", "coverage", "size", "utilisation"] = "none"
    format_reward: bool = False
    grounded_reward: NonNegativeFloat = 0.0
    distractors: NonNegativeInt = 0
    token_mean: bool = False
    epsilon: PositiveFloat = 1e-4
    correction: Literal["none", "raw", "truncated"] = "raw"
    fixed_base: str = ""
    instructed: bool = False
    tiers: str = ""
    tier_ranges: list[list[int]] = field(default_factory=lambda: [[5, 7], [3, 7], [1, 7]])
    tier_switches: list[float] = field(default_factory=lambda: [0.33, 0.67])
    temperature: PositiveFloat = 1.0
    top_p: PositiveFloat = 0.95
    top_k: NonNegativeInt = 4
    max_tokens: PositiveInt = 1024
    backend: Backend = BACKENDS[0]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.answers == 1 and (self.bases == 1 or self.fixed_base):
            raise ValueError("a question needs two bases or two answers to compare")
        if len(self.tier_ranges) != len(self.tier_switches) + 1 or any(len(pair) != 2 for pair in self.tier_ranges):
            raise ValueError("tier_ranges needs one [low, high] more than tier_switches has points")
        if self.backend == "vllm" and self.correction == "raw" and self.temperature != 1:
            raise ValueError('vLLM reports raw probabilities at temperature 1 only; set correction = "none"')


@dataclass(frozen=True, config=CONFIG)
class Site:
    """What belongs to a cluster and not to an experiment. The Slurm script reads `slurm`."""

    data: str = "."
    runs: str = "."
    wandb: str | None = None
    slurm: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, config=CONFIG)
class Place:
    """Where a run reads and writes. A recipe's files lie below `data`, and its starting model may lie below `runs`."""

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


def load_recipe(kind: type[Kind], path: Path, hardware: Path | None = None) -> Kind:
    settings, layout = read_settings(path), read_settings(hardware) if hardware else {}
    if others := [name for name in layout if name not in HARDWARE]:
        raise InputError(f"{hardware} sets {others[0]}. A hardware preset sets only {', '.join(HARDWARE)}.")
    return parse_settings(kind, settings | layout, path, TASKS[kind])


def load_site(path: Path | None) -> Site:
    return parse_settings(Site, read_settings(path), path) if path else Site()
