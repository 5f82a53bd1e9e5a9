"""Files in and out: documents, graphs, and what their readers and writers share."""
