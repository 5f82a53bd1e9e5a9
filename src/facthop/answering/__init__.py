"""The reasoning loop: a policy calls tools, gathers numbered evidence, and gives an answer that is then verified."""
