"""Measures reasoners and baselines on question sets."""
