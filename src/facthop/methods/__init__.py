"""The three papers' inference, a package each. Their training is in `train`."""
