"""The settings of `train agent`, read from a TOML file."""

from dataclasses import field
from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from facthop.models.registry import BUILT_IN
from facthop.train.common.recipes import CONFIG, DEBUG_FOLDER, parse_settings, read_settings

POINTER = "pointer"
SOURCES = ("domains", "disguised", "questions", "sampled", "webqsp", "cwq", "grailqa", "kqa_pro")
DEBUG = DEBUG_FOLDER / "agent.toml"


@dataclass(frozen=True, config=CONFIG)
class AgentRecipe:
    """`model` is "pointer", the built-in kind, or a causal language model's hub id or folder. `mix` gives each
    source's share of the `questions`. With `rank` 0, all the weights of a language model are trained."""

    model: str = POINTER
    start_from: str | None = BUILT_IN
    examples: Path = Path("data")
    mix: dict[str, NonNegativeFloat] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    held_out: list[str] = field(default_factory=list)
    questions: PositiveInt = 8000
    epochs: PositiveInt = 1
    per_template: NonNegativeInt = 0
    held_out_templates: NonNegativeFloat = 0.0
    swapped_meanings: NonNegativeFloat = 0.0
    rank: NonNegativeInt = 16
    learning_rate: NonNegativeFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 32
    device_batch_size: PositiveInt = 4
    max_length: PositiveInt = 1500
    seed: NonNegativeInt = 0

    def __post_init__(self) -> None:
        if unknown := [name for name in (*self.mix, *self.files) if name not in SOURCES]:
            raise ValueError(f"there is no source {unknown[0]!r}; choose from {', '.join(SOURCES)}")
        if self.model == POINTER and (not self.rank or any(self.mix.get(name) for name in SOURCES[4:])):
            raise ValueError("the pointer needs a rank above 0, and annotated queries train only a language model")


def load_recipe(path: Path) -> AgentRecipe:
    return parse_settings(AgentRecipe, read_settings(path, examples="data", start_from=None), path, "agent")
