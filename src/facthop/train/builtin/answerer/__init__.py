"""Training examples for each role of the answerer."""
