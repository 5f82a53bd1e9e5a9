"""`facthop train index`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from facthop.cli import options, output
from facthop.cli.output import counted
from facthop.cli.settings import model_choices
from facthop.errors import InputError
from facthop.models import hub
from facthop.models.registry import Models
from facthop.train.g_reasoner.indexing import STARTS, TARGETS, Method, index_folder


def index(
    folder: Annotated[Path, Argument(help="Holds raw/documents.json, and any raw/train.json and raw/test.json.")],
    starts: Annotated[str, Option(metavar="|".join(STARTS), help="As G-Reasoner, or as GFM-RAG.")] = STARTS[0],
    targets: Annotated[
        str | None, Option(metavar="|".join(TARGETS), help="The entities to aim at. Default: that paper's.")
    ] = None,
    threads: Annotated[int, Option(min=1, max=256, metavar="N", help="Documents sent to a server at once.")] = 10,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: Annotated[str | None, Option("--encoder", help="Links names and facts. A hub id or folder.")] = None,
    force: options.Overwrite = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Build a G-Reasoner data set folder's graph and start nodes with a chat model. Run it again to resume."""
    options.check_choice("--starts", starts, STARTS)
    options.check_choice("--targets", targets, TARGETS)
    choices = model_choices(model, base_url)
    with output.long_work() as progress, closing(Models(choices["model"], choices["base_url"])) as models:
        if not models.chat:
            raise InputError("The papers' indexing needs a chat model. Name one with --model.")
        linking = models.graph_encoder(encoder) if encoder else models.encoder(hub.ENCODER.name)
        method = Method(starts, targets or TARGETS[STARTS.index(starts)], threads if models.choice[1] else 1)
        report = index_folder(folder, models.chat.backend, linking, method, progress, force=force)
    output.report_problems(report.problems)
    held = f"{counted(report.documents, 'document')}, {counted(report.edges, 'edge')}"
    again = " Run it again to retry those skipped." * bool(report.problems)
    message = f"Wrote {held} and {counted(report.questions, 'question')} to {report.path}.{again}"
    output.result(asdict(report), message, as_json)
    raise Exit(bool(report.problems))
