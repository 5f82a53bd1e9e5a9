"""What a release offers stays: its public names, flags and routes, and the bases that it wrote."""

import dataclasses
import gzip
import inspect
import json
from pathlib import Path

import typer

import facthop
from facthop.cli import make_app as make_command
from facthop.integrations import langchain, llama_index
from facthop.server import mcp_tools
from facthop.server.app import make_app
from facthop.store.migrations import MIGRATIONS

RELEASED = Path(__file__).with_name("released")


def parameters(name, function):
    for place, given in enumerate(inspect.signature(function).parameters.values()):
        default = "" if given.default is given.empty else f"={given.default!r}"
        yield f"{name}({'' if given.kind is given.KEYWORD_ONLY else f'{place}: '}{given.name}{default})"


def python_names():
    for name in facthop.__all__:
        yield name
        kind = getattr(facthop, name)
        yield from (
            f"{name}.{field.name}" for field in (dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ())
        )
        yield from (f"{name}.{part}" for part in vars(kind) if not part.startswith("_"))
    for name, method in vars(facthop.KnowledgeBase).items():
        yield from parameters(f"KnowledgeBase.{name}", method) if name == "__init__" or name[0] != "_" else ()
    yield from parameters("llama_index.FacthopRetriever", llama_index.FacthopRetriever)
    yield from (f"langchain.FacthopRetriever.{name}" for name in langchain.FacthopRetriever.__annotations__)


def flags(command, name):
    yield name
    yield from (f"{name} {flag}" for given in command.params for flag in given.opts)
    for word, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{name} {word}")


def routes():
    described = make_app(None, None, "0").openapi()
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}"
            yield from (f"{method.upper()} {path}?{given['name']}" for given in operation.get("parameters", ()))
    for schema in described["components"]["schemas"].values():
        if schema["title"].endswith("ValidationError"):  # FastAPI's own, which vary with its version and are never sent
            continue
        yield from (f"JSON {schema['title']}.{field}" for field in schema.get("properties", ()))
    for name, tool in inspect.getmembers(mcp_tools.WriteTools, inspect.isfunction):
        yield from (f"MCP {name}({given})" for given in inspect.signature(tool).parameters if name[0] != "_")


def surface():
    lines = {*python_names(), *flags(typer.main.get_command(make_command()), "facthop"), *routes()}
    return {line for line in lines if "self)" not in line}


def test_the_public_surface_only_grows_and_on_purpose():
    recorded = set((RELEASED / "surface.txt").read_text("utf-8").splitlines())
    assert not recorded - surface(), "programs may use these, so they must keep working"
    assert not surface() - recorded, "if these are meant to be public, add them to released/surface.txt"


def test_a_base_of_every_format_opens_whole():
    for version in range(1, len(MIGRATIONS) + 1):
        Path("old.db").write_bytes(gzip.decompress((RELEASED / f"format-{version}.db.gz").read_bytes()))
        with facthop.KnowledgeBase("old.db") as kb:
            assert kb.check() == []
            kb.export_graph("whole.jsonl")
            exports = (
                Path("whole.jsonl").read_bytes(),
                gzip.decompress((RELEASED / f"format-{version}.jsonl.gz").read_bytes()),
            )
            now, then = ([json.loads(line) for line in export.splitlines()] for export in exports)
            assert now == then
            assert kb.ask("Where was the founder of Orla Press born?").answer == "York"
            assert kb.search("上海", k=1)[0].passage.document == "wang.txt"
            while kb.history():
                kb.undo()
            assert kb.ask("Where was the founder of Orla Press born?").answer == "Leeds"
