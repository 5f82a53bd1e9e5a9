"""The options that commands share, and the knowledge base that they describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from facthop.cli.output import long_work
from facthop.errors import InputError

if TYPE_CHECKING:
    from facthop.knowledge_base import KnowledgeBase

DEFAULT_KB = Path("facthop.db")

Kb = Annotated[Path, Option("--kb", envvar="FACTHOP_KB", metavar="FILE", help="The knowledge base.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Threshold = Annotated[
    float | None, Option(min=0, max=1, metavar="P", help='Say "unknown" under this confidence, from 0 to 1.')
]
Guess = Annotated[bool, Option("--guess", help='Answer on any evidence, in place of "unknown".')]
PaperLookup = Annotated[bool, Option("--paper-lookup", help="With a two-phase model, use KBevo's exact lookup.")]
Overwrite = Annotated[bool, Option("--force", help="Replace a file that facthop did not write.")]
Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Pass over these; may be repeated.")]
NoExtract = Annotated[bool, Option("--no-extract", help="Index only; leave facts to a later `extract`.")]
Model = Annotated[
    str | None,
    Option("--model", help="built-in, a GGUF file or repository, a preset, hub id or folder, or a name at --base-url."),
]
BaseUrl = Annotated[
    str | None,
    Option("--base-url", metavar="URL", help="An OpenAI-compatible server; key in FACTHOP_API_KEY."),
]
Encoder = Annotated[str | None, Option("--encoder", help="A hub id or folder. Embeds the base again if it differs.")]
Planner = Annotated[str | None, Option("--planner", help="built-in or a trained folder. Default: --model plans.")]
GraphModel = Annotated[
    str | None, Option("--graph-model", help="built-in, a trained folder, or a released checkpoint's hub id or folder.")
]
Ray = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Share the work among a Ray cluster.")]
Sparql = Annotated[str | None, Option("--sparql", metavar="URL", help="Use this endpoint's graph, in place of --kb.")]
Split = Annotated[
    str | None,
    Option("--split", metavar="contiguous|metis", help="Under torchrun, split each graph among the processes."),
]


@contextmanager
def open_base(path: Path, *, create: bool = False, **models: str | None) -> Iterator["KnowledgeBase"]:
    from facthop.knowledge_base import KnowledgeBase

    path = Path(":memory:") if models.get("sparql") else path
    if not create and not models.get("sparql"):
        check_exists(path)
    with long_work() as progress, KnowledgeBase(path, **models, progress=progress) as kb:
        yield kb


def check_exists(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no knowledge base at {path}. Make one with `facthop add PATH`, or give --kb.")


def check_threshold(threshold: float | None, guess: bool) -> None:
    if threshold is not None and guess:
        raise BadParameter("A guess is given at any confidence. Leave out --guess.", param_hint="--threshold")


def check_choice(flag: str, given: str | None, choices: tuple[str, ...]) -> None:
    if given is not None and given not in choices:
        raise BadParameter(f"{given!r} is not one of {', '.join(choices)}.", param_hint=flag)
