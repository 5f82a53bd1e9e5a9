"""The settings of `train graph`, read from a TOML file. docs/training.md explains each."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from facthop.errors import InputError
from facthop.formats.graphs.nodes import DOCUMENT
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.models.registry import BUILT_IN
from facthop.retrieval import features
from facthop.train.common.recipes import CONFIG, DEBUG_FOLDER, parse_settings, read_settings

LossName = Literal["bce", "ranking", "distillation", "kl", "contrast"]
DEBUG = DEBUG_FOLDER / "graph.toml"


@dataclass(frozen=True, config=CONFIG)
class Loss:
    """One term of the training loss, on the nodes of one type."""

    name: LossName
    weight: NonNegativeFloat = 1.0
    nodes: str = DOCUMENT
    temperature: NonNegativeFloat = 0.2


@dataclass(frozen=True, config=CONFIG)
class Data:
    """Some training graphs: one for each file or folder that the pattern `questions` fits, below --data or else beside
    the recipe."""

    questions: str
    corpus: str = ""
    hide_titles: bool = False
    extract: bool = False
    limit: NonNegativeInt = 0
    repeat: NonNegativeInt = 1


@dataclass(frozen=True, config=CONFIG)
class GraphRecipe:
    """The settings of a run. With no `network`, it fine-tunes `start_from`."""

    folder: Path = Path()
    network: NetworkConfig | None = None
    start_from: str = BUILT_IN
    data: tuple[Data, ...] = ()
    losses: tuple[Loss, ...] = ()
    epochs: NonNegativeInt = 3
    batch_size: PositiveInt = 8
    learning_rate: NonNegativeFloat = 5e-4
    weight_decay: NonNegativeFloat = 0.01
    schedule: Literal["constant", "linear"] = "constant"
    clip: NonNegativeFloat = 0.0
    precision: Literal["auto", "float32", "mixed"] = "auto"
    held_out: Annotated[float, Field(ge=0, lt=1)] = 0.1
    validate_every: NonNegativeInt = 0
    warm_up_epochs: NonNegativeInt = 0
    pretrain_steps: NonNegativeInt = 0
    negatives: PositiveInt = 256
    entity_targets: Literal["documents", "answer"] = "documents"
    graphs_in_memory: PositiveInt = 10
    seed: NonNegativeInt = 0

    def losses_for(self, config: NetworkConfig) -> tuple[Loss, ...]:
        """The recipe's, or else those that this kind of network was made with."""
        kind = "entity" if config.is_gfm else DOCUMENT
        published = (Loss("bce", 0.3, kind), Loss("ranking", 0.7, kind))
        distilled = published + (Loss("distillation"),) * (kind == DOCUMENT)
        losses = self.losses or ((Loss("contrast"),) if config.features == "signals" else distilled)
        for loss in losses:
            if config.features == "signals" and (loss.nodes != DOCUMENT or loss.name in ("distillation", "kl")):
                raise InputError(f"The {loss.name} loss on {loss.nodes} nodes needs a network that reads text.")
            if config.is_gfm and loss.nodes != kind:
                raise InputError(f'A network with a ranker scores only entities. Give each loss nodes = "{kind}".')
        return losses


def load_recipe(path: Path) -> GraphRecipe:
    settings = read_settings(path, task="graph")
    network = settings.get("network") or None
    if isinstance(network, dict) and network.get("features") == "signals":
        network |= {"feature_width": features.WIDTH}
    return parse_settings(GraphRecipe, settings | {"network": network, "folder": path.parent}, path, "graph")
