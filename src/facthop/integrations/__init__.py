"""The base as a retriever of other frameworks. Each module needs the extra of its name."""
