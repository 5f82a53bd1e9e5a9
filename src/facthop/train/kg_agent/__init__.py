"""Training for the planners of the `agent` reasoner."""
