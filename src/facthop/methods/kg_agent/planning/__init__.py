"""The planners that write graph programs: the built-in pointer network, and a language model."""
