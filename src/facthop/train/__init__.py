"""Training. Most of it needs the `train` extra."""
