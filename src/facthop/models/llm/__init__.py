"""Chat and causal language models: at an endpoint, in a GGUF file, or run by transformers or vLLM."""
