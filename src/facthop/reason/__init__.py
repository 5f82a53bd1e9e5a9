"""Turns a question into an answer with cited steps."""
