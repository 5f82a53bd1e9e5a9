"""The routes that take or give files. Each works in a temporary folder, and never at a path that the caller names."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile

from facthop.errors import InputError
from facthop.formats.files import is_passed_over
from facthop.formats.graphs import ENDING_OF, FORMATS, IMPORT_ONLY
from facthop.formats.json_lines import EXPORT_OPENING
from facthop.records import AddReport, ImportReport, Problem
from facthop.server.connection import Connection
from facthop.server.schemas import ServiceDependency
from facthop.text.words import storable

router = APIRouter(prefix="/api")

_FOLDER = "uploads"


@contextmanager
def _saved_uploads(files: list[UploadFile], *, all_or_none: bool) -> Iterator[tuple[Path, list[Path], list[Problem]]]:
    """The folder, the files in it, and why any others are not. If there are none in it, that is an error."""
    with TemporaryDirectory() as temporary:
        folder, paths, problems = Path(temporary, _FOLDER), list[Path](), list[Problem]()
        for file in files:
            try:
                paths.append(_save(file, folder))
            except InputError as error:
                problems.append(Problem(storable(f"{_FOLDER}/{file.filename}"), str(error)))
        if problems and (all_or_none or not paths):
            raise InputError(f"{problems[0].name} {problems[0].reason}.")
        try:
            yield folder, paths, problems
        except InputError as error:
            raise InputError(_without_folder(error, folder)) from error


def _save(file: UploadFile, folder: Path) -> Path:
    parts = (file.filename or "").replace("\\", "/").split("/")
    # To Windows, a colon starts a drive or a file's stream.
    if any(part in ("", ".", "..") or (os.name == "nt" and ":" in part) for part in parts):
        raise InputError("is not a file's name, or a path below a folder; rename it")
    try:
        (path := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
        target = path.open("xb")
    except FileExistsError as error:
        raise InputError("has the name of another file that came with it; rename one") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be saved ({getattr(error, 'strerror', error)}); rename it") from error
    try:
        with target:
            shutil.copyfileobj(file.file, target)
    except OSError as error:
        path.unlink()
        raise InputError(f"cannot be saved ({error.strerror}); free some disk space") from error
    return path


def _without_folder(error: InputError, folder: Path) -> str:
    return str(error).replace(str(folder.parent / "_")[:-1], "")


def _is_export(path: Path) -> bool:
    with suppress(OSError, EOFError, zlib.error), (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return bool(file.read(len(EXPORT_OPENING)) == EXPORT_OPENING)
    return False


@router.post("/add")
async def add(
    files: list[UploadFile],
    service: ServiceDependency,
    extract: bool = True,
    dry_run: bool = False,
    force: Annotated[bool, Query(description="Replace earlier uploads of these names, however they differ.")] = False,
    replaces: Annotated[str | None, Query(description="The document that this one file is a new version of.")] = None,
) -> AddReport:
    """Add documents, as `uploads/NAME`. An edited file updates its document; in doubt, both are kept. An export of a
    base that comes without a folder is imported."""
    imported: list[ImportReport] = []

    def index(conn: Connection) -> AddReport:
        with _saved_uploads(files, all_or_none=False) as (folder, paths, problems):
            for path in paths:
                name = storable(path.relative_to(folder.parent).as_posix())
                if is_passed_over(Path(name)):
                    problems.append(Problem(name, "is a hidden, lock or database file; rename it"))
                elif path.parent == folder and not (dry_run or replaces) and _is_export(path):
                    try:
                        imported.append(conn.kb.import_graph(path, format="jsonl"))
                    except InputError as error:
                        problems.append(Problem(name, _without_folder(error, folder).removeprefix(name).strip(" .")))
                    path.unlink()
            report = conn.add_uploads(folder, dry_run=dry_run, force=force, replaces=replaces)
            return replace(report, problems=(*report.problems, *problems))

    report = await service.run("adding", index)
    if extract and not dry_run:
        report = await service.run("extracting", partial(Connection.finish_adding, report=report))
    return replace(report, imported=tuple(imported))


@router.post("/import")
async def import_graph(
    files: list[UploadFile],
    service: ServiceDependency,
    format: Annotated[str | None, Query(description=", ".join((*FORMATS, *IMPORT_ONLY)))] = None,
) -> ImportReport:
    """Add the facts of a graph file, or of the files of another tool's index."""

    def work(conn: Connection) -> ImportReport:
        with _saved_uploads(files, all_or_none=True) as (folder, paths, _):
            return conn.kb.import_graph(paths[0] if len(paths) == 1 else folder, format=format)

    return await service.run("adding", work)


@router.get("/export", response_class=Response)
async def export_graph(
    service: ServiceDependency, format: Annotated[str, Query(description=", ".join(FORMATS))] = "jsonl"
) -> Response:
    """Give the facts as a graph file; jsonl holds the whole base. A format that is a folder comes as a zip file."""

    def work(conn: Connection) -> Response:
        with TemporaryDirectory() as temporary:
            conn.export_for_download(path := Path(temporary, f"facthop{ENDING_OF.get(format, '')}"), format)
            path = Path(shutil.make_archive(str(path), "zip", path)) if path.is_dir() else path
            headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")

    return await service.run("asking", work)
