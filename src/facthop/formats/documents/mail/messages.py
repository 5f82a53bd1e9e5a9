"""A mail, whatever file it came from: who wrote to whom, the body, and each attachment as a section."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from facthop.errors import InputError
from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.markdown import paragraphs
from facthop.formats.documents.rich_text import PLAIN, Item, Paragraph, write
from facthop.formats.limits import DEEPEST, LARGEST_FILE, check_size, checked_archive, too_deep, unpacked
from facthop.formats.secrets import secret_in


@dataclass
class Message:
    headers: dict[str, str]
    date: str = ""
    body: list[Item] = field(default_factory=list)
    attachments: list[tuple[str, "bytes | Message"]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def text_body(text: str) -> list[Item]:
    text = "\n".join(text.replace("\0", "").splitlines())
    return [Paragraph(runs=[(text[block.start : block.end], PLAIN)]) for block in paragraphs(text)]


class MessageReader:
    """Lays out one mail with all that is attached to it, to which the limits apply as to one file.

    `read_file` reads an attachment from its name and content, and passes this reader on to any mail in it.
    """

    def __init__(self, read_file: Callable[[str, bytes, "MessageReader"], Layout]) -> None:
        self._read_file, self._depth, self._size = read_file, 0, 0

    def layout(self, message: Message, title: str) -> Layout:
        subject = message.headers.get("Subject", title)
        writer = LayoutWriter(subject, is_titled=True, date=message.date, warnings=list(message.warnings))
        writer.paragraph("\n".join(f"{name}: {value}" for name, value in message.headers.items()))
        write(message.body, writer)
        if message.attachments:
            writer.paragraph(f"Attachments: {', '.join(name for name, _ in message.attachments)}")
        for name, content in message.attachments:
            self._depth += 1
            try:
                layout = self._attached(name, content)
            except InputError as error:
                writer.warnings.append(f"its attachment {name} is not read: it {str(error).partition('; ')[0]}")
            else:
                writer.include(name, layout)
            self._depth -= 1
        return writer.finish()

    def _attached(self, name: str, content: bytes | Message) -> Layout:
        if self._depth > DEEPEST:
            raise too_deep()
        if isinstance(content, Message):
            return self.layout(content, PurePosixPath(name).stem)
        check_size(self._size, LARGEST_FILE, "comes after attachments of")
        self._size += len(content := unpacked(content))
        if content.startswith(b"PK\x03\x04"):
            self._size += sum(member.file_size for member in checked_archive(content).infolist())
        layout = self._read_file(name, content, self)
        if secret := secret_in(layout.title, layout.text, (block.cells for block in layout.blocks)):
            raise InputError(f"holds {secret}")
        return layout
