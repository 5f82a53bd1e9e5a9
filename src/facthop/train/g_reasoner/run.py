"""One run of `train graph`: gather the graphs, go through the stages, and write the network."""

import hashlib
import logging
import random
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.run import digest
from facthop.methods.g_reasoner.network.checkpoint import load_network, save_network
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.methods.g_reasoner.network.process_group import joined
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.retrieval.features import widened
from facthop.retrieval.graph_retriever import Effort
from facthop.retrieval.graph_view import GraphView
from facthop.store.store import Store
from facthop.train.common.reporting import reporting
from facthop.train.g_reasoner.completion_stage import CompletionCourse
from facthop.train.g_reasoner.graphs import Graphs
from facthop.train.g_reasoner.loop import Course, Scores, Trainer
from facthop.train.g_reasoner.neighbourhood_stage import Collector, NearbyCourse
from facthop.train.g_reasoner.question_stage import QuestionCourse, Sharing
from facthop.train.g_reasoner.recipe import GraphRecipe
from facthop.train.g_reasoner.sampling import sample_questions
from facthop.train.g_reasoner.sources import Source, asked_of, gather

log = logging.getLogger(__name__)

WORKPLACE = "graph-data"


@dataclass(frozen=True)
class Options:
    """`questions` and `sample` are about the base `kb`. `steps` replaces the recipe's epochs."""

    output: Path
    data: Path | None = None
    kb: Path = Path("facthop.db")
    questions: Path | None = None
    sample: int = 0
    steps: int | None = None
    split: str | None = None
    split_validation: str | None = None
    wandb: str | None = None


def train_graph(recipe: GraphRecipe, options: Options, progress: Progress) -> tuple[Path, Scores] | None:
    """The weights' file and their held-out scores; None on every process but the first."""
    torch.manual_seed(recipe.seed)
    network = recipe.network
    model = TorchNetwork(network) if network else TorchNetwork.of(widened(load_network(recipe.start_from)))
    config, workplace = model.config, options.output / WORKPLACE
    recipe.losses_for(config)
    if config.features == "signals" and (options.split or options.split_validation or recipe.pretrain_steps):
        raise InputError("Splitting and pre-training are for a network that reads text and a whole graph at once.")
    workplace.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        team, models = stack.enter_context(joined()), stack.enter_context(closing(Models()))
        sources = [*gather(recipe, config, options.data, workplace, progress), *_own_base(options, recipe.seed)]
        if not sources:
            raise InputError("There is nothing to train on. Give --questions FILE, --sample N, or a recipe with data.")
        for weight in model.to(team.device).parameters():
            team.from_leader(weight.data)
        settings = {**asdict(recipe), "folder": None, "steps": options.steps, "split": options.split}
        run = digest([settings, team.size, _fingerprint(model.to_numpy()), list(map(_identity, sources))])
        report = stack.enter_context(
            reporting(options.wandb, team.rank == 0, digest([run, str(options.output)]), settings)
        )
        trainer = Trainer(recipe, team, options.output, run, bool(options.split), progress, report)
        stages = _nearby_stages if config.features == "signals" else _whole_stages
        for stage, course, epochs in stages(model, sources, trainer, options, models):
            steps = options.steps if stage == "questions" and options.steps else epochs * course.steps_an_epoch
            scores = trainer.fit(model, course, stage, steps)
        if team.rank:
            return None
        weights = save_network(model.to_numpy(), options.output)
        trainer.tidy()
        return weights, scores


Stages = Iterator[tuple[str, Course, int]]


def _nearby_stages(
    model: TorchNetwork, sources: list[Source], trainer: Trainer, options: Options, models: Models
) -> Stages:
    """Later rounds start from what the network found, so a new network first learns the first round alone."""
    recipe = trainer.recipe
    plan = [("warm-up", replace(Effort(), rounds=1), recipe.warm_up_epochs)] * bool(recipe.warm_up_epochs)
    for stage, effort, epochs in [*plan, ("questions", Effort(), recipe.epochs)]:
        network, examples = model.to_numpy(), []
        collector = Collector(network, effort, models, trainer.progress)
        for source in sources:
            name = digest([_identity(source), asdict(effort), effort.rounds > 1 and _fingerprint(network)])
            cache = options.output / WORKPLACE / f"{name}.examples"
            examples.append((source, collector.examples(source, cache)))
        yield stage, NearbyCourse(examples, recipe, recipe.losses_for(model.config), trainer.team), epochs


def _whole_stages(
    model: TorchNetwork, sources: list[Source], trainer: Trainer, options: Options, models: Models
) -> Stages:
    recipe = trainer.recipe
    graphs = Graphs(sources, recipe, model.config, models, options.output / WORKPLACE, trainer.progress)
    sharings = [Sharing(trainer.team, way) for way in (options.split, options.split_validation or options.split)]
    if recipe.pretrain_steps:
        yield "completion", CompletionCourse(graphs, recipe, *sharings), 1
    if recipe.epochs or options.steps or not recipe.pretrain_steps:
        yield "questions", QuestionCourse(graphs, recipe, model.config, *sharings), recipe.epochs


def _own_base(options: Options, seed: int) -> Iterator[Source]:
    if not (options.questions or options.sample):
        return
    if not options.kb.is_file():
        raise InputError(f"There is no knowledge base at {options.kb}. Make one with `facthop add PATH`, or give --kb.")
    asked = list(map(asked_of, load_dataset(str(options.questions), None, 0).questions)) if options.questions else []
    store = Store(options.kb)
    with closing(store.database):
        asked += sample_questions(GraphView(store, EditLog(store)), options.sample, random.Random(seed))
    yield Source(options.kb.name, options.kb, asked)


def _identity(source: Source) -> str:
    files = sorted(source.path.rglob("*.csv*")) if source.path.is_dir() else [source.path]
    return digest([list(map(hub.sha256, files)), repr(source.questions), source.repeat])


def _fingerprint(network: Network) -> str:
    return hashlib.sha256(b"".join(weight.tobytes() for weight in network.weights.values())).hexdigest()
