"""Scores other PDF libraries as `office_documents.py` scores the reader. Their tables get the same header logic.

python benchmarks/pdf_libraries.py FOLDER [--seed N]

The folder is one that `office_documents.py` made. Needs pdfplumber, kreuzberg and docling-parse.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import kreuzberg
import pdfplumber
from docling_parse.pdf_parser import DoclingPdfParser
from office_documents import layout_of, score
from office_samples import samples
from pdf_speed import plain_text, seconds

from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.tables.grid import Table


def written(texts: Iterable[str], tables: Iterable[list[list[str | None]]]) -> Layout:
    writer = LayoutWriter("")
    for text in texts:
        writer.paragraph(text)
    for rows in tables:
        writer.table(Table.of([cell or "" for cell in row] for row in rows))
    return writer.finish()


def by_pdfplumber(path: Path, strategy: str) -> Layout:
    settings = {"vertical_strategy": strategy, "horizontal_strategy": strategy}
    with pdfplumber.open(path) as document:
        tables = [table for page in document.pages for table in page.extract_tables(settings)]
        return written([page.extract_text() for page in document.pages], tables)


def by_kreuzberg(path: Path) -> Layout:
    result = kreuzberg.extract_file_sync(
        path, config=kreuzberg.ExtractionConfig(use_cache=False, output_format="markdown")
    )
    return written([result.content], [table.cells for table in result.tables])


def by_docling(path: Path) -> Layout:
    """Its parser alone, which finds no tables: the models for those need torch."""
    pages = DoclingPdfParser().load(path).iterate_pages()
    return written(["\n".join(cell.text for cell in page.textline_cells) for _, page in pages], [])


READERS: dict[str, Callable[[Path], Layout]] = {
    "facthop": layout_of,
    "pdfplumber, by rules": partial(by_pdfplumber, strategy="lines"),
    "pdfplumber, by text": partial(by_pdfplumber, strategy="text"),
    "kreuzberg": by_kreuzberg,
    "docling-parse": by_docling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = {options.folder / f"{name}.pdf": sample for name, sample in samples(options.seed).items()}
    plain = seconds(lambda: [plain_text(path.read_bytes()) for path in paths])
    for name, read in READERS.items():
        read(next(iter(paths)))
        started = time.process_time()
        layouts = {path: read(path) for path in paths}
        ratio = (time.process_time() - started) / plain
        score(f"{name}, in {ratio:.0f} times the time of plain text", paths, layouts.__getitem__, most_shown=0)


if __name__ == "__main__":
    main()
