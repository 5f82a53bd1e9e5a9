"""The user's corrections, laid over documents and facts that are never altered."""
