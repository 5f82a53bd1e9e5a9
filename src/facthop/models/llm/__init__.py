"""Back ends for chat models, and what they share."""
