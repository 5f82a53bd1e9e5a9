"""G-Reasoner and GFM-RAG: a graph network scores every node of a graph in one pass."""
