"""Has LibreOffice save invented documents as Office files and as PDFs, and scores how they are read.

python benchmarks/office_documents.py FOLDER [--seed N]

The files are kept in the folder, and made only if it does not exist. Needs `soffice`.
"""

import argparse
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from office_samples import Sample, samples

from facthop import InputError
from facthop.formats.documents.layout import Layout
from facthop.formats.documents.readers import Content
from facthop.formats.files import File
from facthop.text.words import without_markup, words

OFFICE = {"fodt": "docx", "fods": "xlsx", "fodp": "pptx"}


def make(folder: Path, made: dict[str, Sample]) -> None:
    folder.mkdir(parents=True)
    for name, sample in made.items():
        (folder / f"{name}.{sample.document.ending}").write_text(sample.document.xml(), encoding="utf-8")
    profile = f"-env:UserInstallation={(folder.parent / 'libreoffice').resolve().as_uri()}"
    for pattern, ending in (*((f"*.{source}", office) for source, office in OFFICE.items()), ("*.fod?", "pdf")):
        command = ["soffice", profile, "--headless", "--convert-to", ending, "--outdir", folder, *folder.glob(pattern)]
        subprocess.run(command, check=True, capture_output=True)


def faults(sample: Sample, layout: Layout) -> tuple[Counter[str], list[str]]:
    """How many cells are right, missing and wrong, and each fault in words. A cell is right if it stands under its
    header in the row that its key names, and a stored cell is wrong if it is none of those."""
    rows = [[(words(name), value) for name, value in block.cells] for block in layout.blocks if block.cells]
    unexpected = {(number, place) for number, row in enumerate(rows) for place in range(len(row))}
    counts: Counter[str] = Counter()
    found = []
    for key, name, value in sample.cells:
        is_optional, cell = key == ["optional"], (words(name), value)
        named = [n for n, row in enumerate(rows) if cell in row and (is_optional or set(key) <= {v for _, v in row})]
        unexpected -= {(n, rows[n].index(cell)) for n in named}
        unexpected -= {(n, place) for n in named for place, (_, text) in enumerate(rows[n]) if text in key[1:]}
        unexpected -= {(n, 0) for n in named if is_optional or not key}  # what a form is about
        if not is_optional:
            counts["right" if named else "missing"] += 1
            found += [f"missing: {' / '.join(key)}: {name} = {value}"] * (not named)
    counts["wrong"] = len(unexpected)
    found += [f"wrong: {rows[n][0][1]}: {' '.join(rows[n][p][0])} = {rows[n][p][1]}" for n, p in sorted(unexpected)]
    text = "\n".join(without_markup(part.replace(" | ", " ")) for part in layout.text.split("\n\n"))
    place = 0
    for sentence in sample.has:
        if (start := text.find(sentence, place)) < 0:
            found.append(f"not whole, or out of order: {sentence}")
        place = max(start, place)
    return counts, found + [f"should be gone: {part}" for part in sample.lacks if part in text]


def score(label: str, paths: dict[Path, Sample], read: Callable[[Path], Layout], *, most_shown: int = 4) -> None:
    total: Counter[str] = Counter()
    for path, sample in paths.items():
        try:
            layout = read(path)
        except InputError as error:
            layout = Layout("", "", [], [str(error)])
        counts, found = faults(sample, layout)
        total += counts + Counter(faulty=bool(found))
        for fault in [*found[:most_shown], *layout.warnings] if found and most_shown else ():
            print(f"  {path.name}: {fault}")
    cells = total["right"] + total["missing"]
    print(
        f"{label}: {total['right']} of {cells} cells under the right header ({total['right'] / cells:.1%}), "
        f"{total['wrong']} wrong cells; {total['faulty']} of {len(paths)} files have a fault"
    )


def layout_of(path: Path) -> Layout:
    return Content(File(path, path.name), path.read_bytes()).layout()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    made = samples(options.seed)
    if not options.folder.exists():
        make(options.folder, made)
    score("Office", {options.folder / f"{n}.{OFFICE[s.document.ending]}": s for n, s in made.items()}, layout_of)
    score("PDF", {options.folder / f"{name}.pdf": sample for name, sample in made.items()}, layout_of)


if __name__ == "__main__":
    main()
