"""Turns documents into passages, mentions and grounded facts."""
