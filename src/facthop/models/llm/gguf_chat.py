"""A GGUF chat model, run in this process by llama.cpp. It needs the gguf extra."""

import os
import secrets
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from facthop.errors import ModelError, ReplyError, ToolsUnsupported, install_command
from facthop.models.llm import gguf_files, limits
from facthop.models.llm.completions import nonempty, parse_completion, response_format
from facthop.models.protocols import Reply

_ERRORS_ONLY = 1  # llama.cpp's verbosity
_LONGEST_SOCKET_PATH = 100  # bytes


def require_llama_cpp(name: str) -> None:
    if not find_spec("xllamacpp"):
        raise ModelError(f"{name} needs xllamacpp to run here. Run `{install_command('gguf')}`.")


class GgufChat:
    """A chat back end on llama.cpp. Decodes greedily with thinking off. A schema is enforced token by token."""

    supports_tools = False

    def __init__(self, name: str) -> None:
        require_llama_cpp(name)
        self.context = limits.context_size()
        path = gguf_files.fetch(name)
        self.model = path.name if path == Path(name) else name
        self._server = _load(path, self.context)

    def close(self) -> None:
        self._server = None  # llama.cpp frees the model with the last reference

    def chat(
        self,
        messages: list[dict[str, str]],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        tools: list[dict[str, Any]] | None = None,
    ) -> Reply:
        if tools:
            raise ToolsUnsupported(f"{self.model} takes no tools in this process. Ask with a schema instead.")
        request = {"messages": messages, "max_tokens": max_tokens, "temperature": 0}
        if schema:
            request["response_format"] = response_format(schema)
        try:
            body = self._server.handle_chat_completions(request)
        except (RuntimeError, ValueError) as error:
            body = {"error": {"message": str(error)}}
        if completion := parse_completion(body, self.model):
            return nonempty(completion.reply, self.model)
        failure = body.get("error", {})
        if failure.get("type") == "exceed_context_size_error":
            raise ReplyError(
                f"the prompt has {failure['n_prompt_tokens']} tokens, and {self.model} reads {failure['n_ctx']}; "
                "raise FACTHOP_CONTEXT, or choose a model with a larger context"
            )
        raise ReplyError(f"{self.model} could not reply ({failure.get('message')}); try another --model")


def _load(path: Path, context: int) -> Any:
    import xllamacpp

    from facthop.models.ct2.runtime import workers

    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx, params.n_parallel = str(path), context, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = workers()
    params.enable_reasoning = 0
    params.cache_ram_mib = 0  # by default it keeps up to 8 GB of old prompts
    params.verbosity, params.warmup = _ERRORS_ONLY, False
    # xllamacpp always listens for HTTP, which we never use. So it gets a key that nobody knows, and a socket file
    # that is deleted at once. Where there can be no such file, it listens on loopback.
    params.api_keys, params.ui, params.endpoint_slots = [secrets.token_hex()], False, False
    with TemporaryDirectory() as folder:
        socket = Path(folder, "llama.sock")
        has_socket = sys.platform != "win32" and len(os.fsencode(socket)) <= _LONGEST_SOCKET_PATH
        params.hostnames = [str(socket) if has_socket else "127.0.0.1"]
        try:
            return xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"llama.cpp cannot load {path}. If the file is damaged, delete it and download it again. If memory "
                "is short, lower FACTHOP_CONTEXT or choose a smaller model. A new kind of model needs a new xllamacpp."
            ) from error
