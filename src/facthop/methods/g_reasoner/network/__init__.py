"""The graph network of G-Reasoner and GFM-RAG: its settings, its checkpoints and its passes."""
