"""One base for many callers: a web page, an HTTP API and MCP."""
