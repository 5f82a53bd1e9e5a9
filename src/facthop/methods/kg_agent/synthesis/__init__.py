"""Makes programs to train on, from annotated queries or from answers."""
