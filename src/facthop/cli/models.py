"""`facthop models`."""

from pathlib import Path

import typer

from facthop.cli import options, output, settings
from facthop.methods.g_reasoner.network.checkpoint import load_network
from facthop.models.ct2.cache import cache_folder
from facthop.models.llm.gguf_chat import require_llama_cpp
from facthop.models.registry import Models

app = typer.Typer(help="Download models, or remember which to use.", no_args_is_help=True)


@app.command()
def download(
    model: options.Model = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Fetch and prepare the local models, for use without a network, and print their folder."""
    choices = settings.model_choices(model, None, encoder, planner, graph_model)
    if not choices["encoder"] and kb.exists():
        with options.open_base(kb) as base:
            choices["encoder"] = base.info()["encoder"]
    with output.long_work():
        models = Models(choices["model"], choices["base_url"], choices["planner"])
        models.download(choices["encoder"])
        if (config := load_network(choices["graph_model"]).config).features == "text":
            models.graph_encoder(config.encoder)
    output.result({"folder": str(cache_folder())}, str(cache_folder()), as_json)


@app.command()
def use(
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Remember these models for later commands, in place of any before. With none, go back to the built-in ones."""
    if Models(model, base_url, planner).is_gguf:  # each refuses a choice that cannot work
        require_llama_cpp(str(model))
    load_network(graph_model)
    choices = {"model": model if base_url else _absolute(model), "base_url": base_url}
    choices |= {"encoder": _absolute(encoder), "planner": _absolute(planner), "graph_model": _absolute(graph_model)}
    settings.remember(choices)
    output.result(
        {"settings": str(settings.settings_file()), **choices}, f"Saved in {settings.settings_file()}.", as_json
    )


def _absolute(name: str | None) -> str | None:
    """A local model's absolute path, or any other name as it is. A link to a file is not followed: in the hub's cache,
    the link has the name that the model goes by."""
    if name and Path(name).is_file():
        return str(Path(name).absolute())
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name
