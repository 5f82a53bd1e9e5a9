"""`facthop serve` and `facthop mcp`."""

import os
import signal
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Annotated

from typer import BadParameter, Option

from facthop import __version__
from facthop.cli import options, output
from facthop.cli.add import show_report
from facthop.cli.settings import model_choices


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="With 0, any free one.")] = 8765,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs FACTHOP_TOKEN.")] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="Refuse every change.")] = False,
    watch: Annotated[list[str] | None, Option(metavar="PATH", help="Keep the base in step with this folder.")] = None,
    exclude: options.Exclude = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Serve a web page and an HTTP API, with the models kept warm."""
    from facthop.server import app
    from facthop.server.command_server import serving_commands
    from facthop.server.service import Service
    from facthop.server.watcher import Watcher

    if watch and read_only:
        raise BadParameter("Watching changes the base. Leave out --read-only.", param_hint="--watch")
    if exclude and not watch:
        raise BadParameter("It is for a watched folder. Add --watch PATH.", param_hint="--exclude")
    if read_only:
        options.check_exists(kb)
    watcher = Watcher(watch, exclude or ()) if watch else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it clears up as after Ctrl-C
    token, choices = os.environ.get("FACTHOP_TOKEN"), model_choices(model, base_url, encoder, planner, graph_model)
    with (
        suppress(KeyboardInterrupt),
        app.listen(host, port, token) as listener,
        Service(kb, choices, read_only=read_only) as service,
        serving_commands(service, choices),
    ):
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        output.result({"url": url}, f"Serving {kb} at {url}. Ctrl-C stops it.", as_json)
        output.out.file.flush()
        if watcher:
            Thread(target=watcher.run, args=(service, partial(show_report, as_json=as_json), output.warn)).start()
        app.run(app.make_app(service, token, __version__), listener, service.stop)


def mcp(
    allow_writes: Annotated[bool, Option("--allow-writes", help="Add the tools that correct facts.")] = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Give an outside model the base as MCP tools, over standard input and output."""
    from facthop.server.mcp_tools import make_server
    from facthop.server.service import Service

    options.check_exists(kb)
    choices = model_choices(model, base_url, encoder, planner, graph_model)
    with suppress(KeyboardInterrupt), Service(kb, choices, read_only=not allow_writes) as service:
        make_server(service, __version__).run()
