"""Decides which document an uploaded file is a new version of. An upload has a name, but no path to know it by."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path, PurePath

from facthop.errors import InputError
from facthop.formats.files import File, local_path, name_of, stored_path
from facthop.ingest.versions import Match, StoredFiles, digests_of, file_name, is_member
from facthop.store.documents import Documents

WEB = Path("/(web)")
"""Uploads are remembered as if they lay below this."""


def match_uploads(
    documents: Documents, files: Sequence[File], *, force: bool, replaces: str | None
) -> dict[Path, Match]:
    """A file updates the one document of its name that it is an edit of; otherwise it is added beside them.

    With `force` it replaces the earlier upload of its name, and with `replaces` the document so named.
    """
    if replaces and len(files) != 1:
        raise InputError("`replaces` names the document of one file. Upload that file alone.")
    digests = {file: digests_of(file) for file in files}
    stored = StoredFiles(documents, set().union(*digests.values()))
    matcher = _Matcher(documents, stored, digests)
    for file in files:
        if replaces and (known := documents.named(replaces)):
            if is_member(known) and file_name(known.path) != file_name(file.name):
                raise InputError(f"{replaces} is one of a JSON file's documents. Upload that file, or remove it first.")
            matcher.replace(file, stored.place_of(known))
        elif force:
            matcher.replace(file, stored_path(file.home))
    # Files with a folder choose first, since a bare name fits more documents.
    ordered = sorted(files, key=lambda file: -file.name.count("/"))
    for step in (matcher.match_twin, matcher.match_edit):
        for file in ordered:
            if file.path not in matcher.matches:
                step(file)
    return matcher.matches


class _Matcher:
    def __init__(self, documents: Documents, stored: StoredFiles, digests: dict[File, set[str]]) -> None:
        self._documents, self._stored, self._digests = documents, stored, digests
        self.matches: dict[Path, Match] = {}
        self._taken: set[str] = set()
        self._other_names: set[tuple[PurePath, PurePath]] = set()  # of one folder: as stored, and as uploaded now

    def _take(self, file: File, place: str, copies: Sequence[str] = ()) -> None:
        self._taken |= {place, *copies}
        path = self._free_path(file) if self._stored.is_imported(place) else place
        extra = tuple(known for copy in copies for known in self._stored.documents(copy))
        self.matches[file.path] = Match(path, self._stored.documents(place), copies=extra)

    def replace(self, file: File, place: str) -> None:
        """Take the place whatever it holds, and drop the copy that was added while this was undecided."""
        if self._stored.documents(place):
            homes = list(islice(_homes(file), len(self._fitting(file)) + 1))
            self._take(file, place, [twin for twin in self._twins(file) if twin != place and twin in homes])

    def match_twin(self, file: File) -> None:
        fitting, twins = self._fitting(file), self._twins(file)
        # A twin in a folder of another name is the same file, uploaded again after the folder was renamed.
        if place := next((place for place in fitting or self._stored.namesakes(file) if place in twins), None):
            self._take(file, place)
            self._other_names.add((PurePath(place).parent, file.home.parent))

    def match_edit(self, file: File) -> None:
        fitting = [place for place in self._fitting(file) if place not in self._taken]
        edited = self._stored.edited_into(file, fitting)
        if len(edited) == 1 and not self._differs_on_disk(edited[0], file):
            self._take(file, edited[0])
            return
        namesakes = self._stored.namesakes(file)
        renamed = [place for place in namesakes if (PurePath(place).parent, file.home.parent) in self._other_names]
        rivals = tuple(self._stored.documents(place)[0].name for place in edited or fitting or renamed)
        self.matches[file.path] = Match(self._free_path(file), rivals=rivals)

    def _fitting(self, file: File) -> list[str]:
        """The places that end with the name as it was uploaded."""
        parts = tuple(file.name.split("/")[1:])
        return [p for p in self._stored.namesakes(file) if PurePath(name_of(p)).parts[-len(parts) :] == parts]

    def _twins(self, file: File) -> list[str]:
        """The places that hold just what the file does."""
        own = self._digests[file]
        return [p for p in self._stored.twins(own) if {known.digest for known in self._stored.documents(p)} >= own]

    def _differs_on_disk(self, place: str, file: File) -> bool:
        """Whether the document has a file that is not this one, so that the next `add` would undo the upload."""
        if self._stored.is_gone(place):
            return False
        return digests_of(File(Path(local_path(place)), file.name)) != self._digests[file]

    def _free_path(self, file: File) -> str:
        return next(path for path in _homes(file) if not self._documents.from_path(path))


def _homes(file: File) -> Iterator[str]:
    yield stored_path(file.home)
    yield from (stored_path(WEB / str(number) / file.name) for number in count(2))
