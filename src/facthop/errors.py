"""The errors that facthop raises. Each message names the cause and the remedy."""


class FacthopError(Exception):
    """Base of every error that facthop raises on purpose."""


class InputError(FacthopError):
    """A file, name or argument cannot be used."""


class StoreError(FacthopError):
    """The knowledge base file cannot be opened, read or written."""


class ModelError(FacthopError):
    """A model cannot be downloaded, loaded or reached."""


class ReplyError(ModelError):
    """A model replied, but the reply cannot be used. Other inputs may still work."""


class RefusalError(ReplyError):
    """A model or its content filter declined one prompt. The server itself works."""


class RejectedError(ReplyError):
    """A server rejected one request. `reason` is all that it said, which may name an option to leave out."""

    reason = ""
    is_invalid = False
    """Whether it found fault with the request, and did not just fail on it."""


class ToolsUnsupported(ModelError):
    """The server takes no tool definitions for this model. The same prompt may work with a schema."""


def install_command(extra: str) -> str:
    """The command that installs an extra. It lists the extra's packages, since "facthop" on PyPI is not this one."""
    from importlib.metadata import PackageNotFoundError, requires

    try:
        requirements = [line.partition(";") for line in requires("facthop") or ()]
    except PackageNotFoundError:  # run from a source folder
        requirements = []
    packages = [name.strip() for name, _, marker in requirements if f"extra == '{extra}'" in marker.replace('"', "'")]
    return "pip install " + " ".join(f"'{package}'" for package in packages or [f".[{extra}]"])
