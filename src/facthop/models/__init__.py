"""Models behind small protocols. No model library is imported until a model is used."""
