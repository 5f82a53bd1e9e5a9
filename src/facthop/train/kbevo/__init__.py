"""Training for the two-phase protocol: examples, supervised tuning and GRPO."""
