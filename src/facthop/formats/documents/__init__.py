"""Files to text, with the positions of headings, paragraphs and table rows."""
