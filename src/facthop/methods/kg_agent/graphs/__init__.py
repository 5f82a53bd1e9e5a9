"""The graphs that programs run on: the knowledge base, or a SPARQL endpoint."""
