"""PDF. The file holds only placed letters and lines, so headings, paragraphs and tables come from their geometry."""

from facthop.formats.documents.pdf.reader import read

__all__ = ["read"]
