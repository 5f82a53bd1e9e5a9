"""Training of the built-in policy's models and the extractor."""
