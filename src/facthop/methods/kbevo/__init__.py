"""KBevo's two-phase protocol: one model writes triples from passages, and then answers by looking them up."""
