"""Training of the table planner."""
