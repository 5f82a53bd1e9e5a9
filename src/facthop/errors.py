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
