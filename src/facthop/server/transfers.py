"""The routes that take or give files. Each works in a temporary folder, and never at a path that the caller names."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile

from facthop.errors import InputError
from facthop.formats.files import is_passed_over
from facthop.formats.graphs import ENDING_OF, FORMATS, IMPORT_ONLY
from facthop.records import AddReport, ImportReport, Problem
from facthop.server.connection import Connection
from facthop.server.schemas import Served

router = APIRouter(prefix="/api")

_FOLDER = "uploads"


@contextmanager
def _saved(files: list[UploadFile]) -> Iterator[tuple[Path, list[Path]]]:
    with TemporaryDirectory() as temporary:
        folder, paths = Path(temporary, _FOLDER), list[Path]()
        for file in files:
            parts = (file.filename or "").replace("\\", "/").split("/")
            if any(part in ("", ".", "..") or ":" in part[:2] for part in parts):
                raise InputError(f"{file.filename!r} is not a file's name, or a path below a folder. Rename it.")
            try:
                paths.append(path := folder.joinpath(*parts))
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as target:
                    shutil.copyfileobj(file.file, target)
            except FileExistsError as error:
                raise InputError(f"Two files are named {file.filename!r}. Rename one.") from error
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", error)
                raise InputError(f"Cannot save {file.filename!r} ({reason}). Check its name and the disk.") from error
        try:
            yield folder, paths
        except InputError as error:
            raise InputError(str(error).replace(str(folder.parent / "_")[:-1], "")) from error


@router.post("/add")
async def add(
    files: list[UploadFile],
    service: Served,
    extract: bool = True,
    dry_run: bool = False,
    force: Annotated[bool, Query(description="Replace earlier uploads of these names, however they differ.")] = False,
    replaces: Annotated[str | None, Query(description="The document that this one file is a new version of.")] = None,
) -> AddReport:
    """Add documents, as `uploads/NAME`. An edited file updates its document; in doubt, both are kept."""

    def index(kb: Connection) -> AddReport:
        with _saved(files) as (folder, paths):
            names = [path.relative_to(folder.parent) for path in paths]
            hidden = [name.as_posix() for name in names if is_passed_over(name)]
            problems = tuple(Problem(name, "is a hidden, lock or database file; rename it") for name in hidden)
            report = kb.add_uploads(folder, dry_run=dry_run, force=force, replaces=replaces)
            return replace(report, problems=report.problems + problems)

    report = await service.run("adding", index)
    if not extract or dry_run:
        return report
    return await service.run("extracting", lambda kb: kb.finish_adding(report))


@router.post("/import")
async def import_graph(
    files: list[UploadFile],
    service: Served,
    format: Annotated[str | None, Query(description=", ".join((*FORMATS, *IMPORT_ONLY)))] = None,
) -> ImportReport:
    """Add the facts of a graph file, or of the files of another tool's index."""

    def work(kb: Connection) -> ImportReport:
        with _saved(files) as (folder, paths):
            return kb.import_graph(paths[0] if len(paths) == 1 else folder, format=format)

    return await service.run("adding", work)


@router.get("/export", response_class=Response)
async def export_graph(
    service: Served, format: Annotated[str, Query(description=", ".join(FORMATS))] = "jsonl"
) -> Response:
    """Give the facts as a graph file; jsonl holds the whole base. A format that is a folder comes as a zip file."""

    def work(kb: Connection) -> Response:
        with TemporaryDirectory() as temporary:
            kb.export_to_send(path := Path(temporary, f"facthop{ENDING_OF.get(format, '')}"), format)
            path = Path(shutil.make_archive(str(path), "zip", path)) if path.is_dir() else path
            headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")

    return await service.run("asking", work)
