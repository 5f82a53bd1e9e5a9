"""The `lookup` tool, and the chains of lookups that the built-in policy plans."""
