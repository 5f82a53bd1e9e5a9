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
from facthop.retrieval.features import padded_to_width
from facthop.retrieval.graph_retriever import SearchBudget
from facthop.retrieval.graph_view import GraphView
from facthop.store.store import Store
from facthop.train.common.reporting import reporting
from facthop.train.g_reasoner.completion_stage import CompletionStage
from facthop.train.g_reasoner.graphs import Graphs
from facthop.train.g_reasoner.loop import Scores, Stage, Trainer
from facthop.train.g_reasoner.neighbourhood_stage import ExampleCollector, NeighbourhoodStage
from facthop.train.g_reasoner.question_stage import Parallelism, QuestionStage
from facthop.train.g_reasoner.recipe import GraphRecipe
from facthop.train.g_reasoner.sampling import sample_questions
from facthop.train.g_reasoner.sources import Source, gather, training_question

log = logging.getLogger(__name__)

WORK_DIR = "graph-data"


@dataclass(frozen=True)
class Options:
    """The command's options. `questions` and `sample` are about the base `kb`. `steps` replaces the recipe's epochs."""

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
    model = TorchNetwork(network) if network else TorchNetwork.of(padded_to_width(load_network(recipe.start_from)))
    config, work_dir = model.config, options.output / WORK_DIR
    recipe.losses_for(config)
    if config.features == "signals" and (options.split or options.split_validation or recipe.pretrain_steps):
        raise InputError("Splitting and pre-training are for a network that reads text and a whole graph at once.")
    work_dir.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        group, models = stack.enter_context(joined()), stack.enter_context(closing(Models()))
        sources = [*gather(recipe, config, options.data, work_dir, progress), *_own_base(options, recipe.seed)]
        if not sources:
            raise InputError("There is nothing to train on. Give --questions FILE, --sample N, or a recipe with data.")
        for weight in model.to(group.device).parameters():
            group.broadcast(weight.data)
        settings = {**asdict(recipe), "folder": None, "steps": options.steps, "split": options.split}
        run = digest([settings, group.size, _fingerprint(model.to_numpy()), list(map(_identity, sources))])
        report = stack.enter_context(
            reporting(options.wandb, group.rank == 0, digest([run, str(options.output)]), settings)
        )
        trainer = Trainer(recipe, group, options.output, run, bool(options.split), progress, report)
        stages = _neighbourhood_stages if config.features == "signals" else _full_graph_stages
        for stage_name, stage, epochs in stages(model, sources, trainer, options, models):
            steps = options.steps if stage_name == "questions" and options.steps else epochs * stage.steps_per_epoch
            scores = trainer.fit(model, stage, stage_name, steps)
        if group.rank:
            return None
        weights = save_network(model.to_numpy(), options.output)
        trainer.tidy()
        return weights, scores


Stages = Iterator[tuple[str, Stage, int]]


def _neighbourhood_stages(
    model: TorchNetwork, sources: list[Source], trainer: Trainer, options: Options, models: Models
) -> Stages:
    """The stages of a network that reads signals. Later rounds start from what the network found, so a new network
    first learns the first round alone."""
    recipe = trainer.recipe
    plan = [("warm-up", replace(SearchBudget(), rounds=1), recipe.warm_up_epochs)] * bool(recipe.warm_up_epochs)
    for stage_name, budget, epochs in [*plan, ("questions", SearchBudget(), recipe.epochs)]:
        network, examples = model.to_numpy(), []
        collector = ExampleCollector(network, budget, models, trainer.progress)
        for source in sources:
            name = digest([_identity(source), asdict(budget), budget.rounds > 1 and _fingerprint(network)])
            cache = options.output / WORK_DIR / f"{name}.examples"
            examples.append((source, collector.examples(source, cache)))
        yield stage_name, NeighbourhoodStage(examples, recipe, recipe.losses_for(model.config), trainer.group), epochs


def _full_graph_stages(
    model: TorchNetwork, sources: list[Source], trainer: Trainer, options: Options, models: Models
) -> Stages:
    recipe = trainer.recipe
    graphs = Graphs(sources, recipe, model.config, models, options.output / WORK_DIR, trainer.progress)
    parallelisms = [
        Parallelism(trainer.group, way) for way in (options.split, options.split_validation or options.split)
    ]
    if recipe.pretrain_steps:
        yield "completion", CompletionStage(graphs, recipe, *parallelisms), 1
    if recipe.epochs or options.steps or not recipe.pretrain_steps:
        yield "questions", QuestionStage(graphs, recipe, model.config, *parallelisms), recipe.epochs


def _own_base(options: Options, seed: int) -> Iterator[Source]:
    if not (options.questions or options.sample):
        return
    if not options.kb.is_file():
        raise InputError(f"There is no knowledge base at {options.kb}. Make one with `facthop add PATH`, or give --kb.")
    asked = (
        list(map(training_question, load_dataset(str(options.questions), None, 0).questions))
        if options.questions
        else []
    )
    store = Store(options.kb)
    with closing(store.database):
        asked += sample_questions(GraphView(store, EditLog(store)), options.sample, random.Random(seed))
    yield Source(options.kb.name, options.kb, asked)


def _identity(source: Source) -> str:
    files = sorted(source.path.rglob("*.csv*")) if source.path.is_dir() else [source.path]
    return digest([list(map(hub.sha256, files)), repr(source.questions), source.repeat])


def _fingerprint(network: Network) -> str:
    return hashlib.sha256(b"".join(weight.tobytes() for weight in network.weights.values())).hexdigest()
