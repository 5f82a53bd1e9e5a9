"""Words, sentences, markup and typed values: the text handling that every layer shares."""
