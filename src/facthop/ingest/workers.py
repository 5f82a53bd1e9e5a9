"""Where documents are read and embedded and facts extracted: in this process, or on a Ray cluster."""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from facthop.errors import FacthopError, InputError, install_command
from facthop.models.registry import Models

Item = TypeVar("Item")
Result = TypeVar("Result")

_Environment = tuple[tuple[str, str], ...]

_RETRIES = 3
_SERVER_VARIABLES = ("FACTHOP_API_KEY", "FACTHOP_TIMEOUT", "FACTHOP_CONTEXT")


class Workers(Protocol):
    def map(self, work: Callable[[Models, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results of the work, in order. Items are drawn only a little ahead of them."""


class ThisProcess:
    def __init__(self, models: Models) -> None:
        self._models = models

    def map(self, work: Callable[[Models, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return (work(self._models, item) for item in items)


@cache
def _models(model: str | None, base_url: str | None, environment: _Environment) -> Models:
    os.environ.update(environment)
    os.environ.setdefault("FACTHOP_THREADS", "1")  # Ray starts a worker for each core
    return Models(model, base_url)


def _on_a_worker(choice: tuple[str, str | None, _Environment], work: Callable[[Models, Any], Any], item: Any) -> Any:
    return work(_models(*choice), item)


def _environment(base_url: str | None) -> _Environment:
    """What a worker needs to call the server. It goes with each task, since Ray shows a `runtime_env` to all."""
    names = (*_SERVER_VARIABLES, *["OPENAI_API_KEY"] * (urlsplit(base_url or "").hostname == "api.openai.com"))
    return tuple((name, os.environ[name]) for name in names if base_url and name in os.environ)


class Cluster:
    """Ray's workers. A task whose worker dies runs again elsewhere, which is harmless since workers write nothing."""

    def __init__(self, ray: Any, models: Models) -> None:
        self._ray, self._choice = ray, (*models.choice, _environment(models.choice[1]))
        self._task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_on_a_worker)

    def map(self, work: Callable[[Models, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        running: deque[Any] = deque()
        ahead = 2 * max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        try:
            for item in items:
                running.append(self._task.remote(self._choice, work, item))
                if len(running) >= ahead:
                    yield self._ray.get(running.popleft())
            while running:
                yield self._ray.get(running.popleft())
        except self._ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), FacthopError):
                raise cause from error
            raise FacthopError(
                f"A Ray task failed: {str(cause or error).strip().splitlines()[-1]}\n"
                "Check that every node has this facthop. Finished work is kept; run the command again to go on."
            ) from error
        finally:
            for task in running:
                self._ray.cancel(task)


@contextmanager
def workers_at(address: str | None, models: Models) -> Iterator[Workers]:
    """This process, or the cluster at the address. It starts none, which would look for a cloud's metadata service."""
    if address is None:
        yield ThisProcess(models)
        return
    if address != "auto" and ":" not in address:
        raise InputError(f"{address!r} is no Ray address. Run `ray start --head`, and give its HOST:PORT or auto.")
    try:
        import ray
    except ImportError as error:
        raise InputError(f"--ray needs Ray. Run `{install_command('ray')}`.") from error
    is_ours = not ray.is_initialized()
    try:
        if is_ours:
            _check_reachable(address)
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot join Ray at {address} ({error}). Check the address with `ray status`.") from error
    try:
        yield Cluster(ray, models)
    finally:
        if is_ours:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail at once if nothing listens at the address. Ray itself would try for many minutes."""
    if address != "auto":
        host, _, port = address.removeprefix("ray://").rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
