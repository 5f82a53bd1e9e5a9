"""Rich Text Format."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from facthop.formats.documents.layout import COMMENTS, DELETED, OBJECTS, PICTURES, Layout, LayoutWriter
from facthop.formats.documents.office.rtf_tables import RowFormat, Story
from facthop.formats.documents.rich_text import PLAIN, Item, LeftOut, Style, plain_text, write, write_margin
from facthop.formats.documents.symbols import in_font
from facthop.formats.documents.xml_parts import reporting_damage
from facthop.formats.limits import DEEPEST, too_deep

_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL)
_CHARACTERS = {"tab": "\t", "line": "\n", "emdash": "—", "endash": "–", "bullet": "•", "emspace": " ", "enspace": " "}
_CHARACTERS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "~": "\xa0", "_": "-"}
_SWITCHES = {"v": "is_hidden", "strike": "is_struck", "striked": "is_struck", "b": "is_bold", "super": "is_raised"}
_CODE_PAGES = {77: "mac_roman", 128: "cp932", 129: "cp949", 134: "cp936", 136: "cp950", 161: "cp1253", 162: "cp1254"}
_CODE_PAGES |= {163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251", 222: "cp874", 238: "cp1250"}
_UNREAD = {"colortbl", "nonshppict", "nonesttables", "shprslt", "sn", "sv", "xe", "tc", "ftnsep", "aftnsep", "result"}
_LEFT_OUT = {"pict": PICTURES, "object": OBJECTS, "annotation": COMMENTS, "mmath": "equations", "moMath": "equations"}
_READ_THOUGH_OPTIONAL = {"shppict", "shpinst", "nesttableprops", "do", "footnote", "fldinst", "shpgrp", "htmltag"}
_OWN_STORY = re.compile(r"footnote|(?:header|footer)[lrf]?|shptxt|dptxbxtext|listtext|pntext|fldinst")


def read(data: bytes, title: str) -> Layout:
    with reporting_damage("RTF file"):
        reader = Reader(data)
        writer = LayoutWriter(
            title, date="{yr:04}-{mo:02}-{dy:02}".format(**reader.day) if len(reader.day) == 3 else ""
        )
        write_margin(reader.margins["header"], writer)
        write(reader.items, writer)
        write_margin(reader.margins["footer"], writer)
        return writer.finish()


@dataclass
class _Group:
    """What holds between two braces. `target` names the special group, such as the font table, that it is in."""

    story: Story
    target: str = ""
    style: Style = PLAIN
    font: int | None = None
    is_deleted: bool = False
    is_rtf_only: bool = False  # and no part of the HTML that it wraps
    substitutes: int = 1  # the characters after a Unicode one that stand for it in older programs
    paragraph: dict[str, int] = field(default_factory=dict)


class Reader:
    """Parses RTF as it is made. The result is in `items`, `margins` and `day`; and in `html`, if the RTF only wraps a
    mail's HTML."""

    def __init__(self, data: bytes) -> None:
        self.margins: dict[str, list[Item]] = {"header": [], "footer": []}
        self.day: dict[str, int] = {}
        self._groups = [_Group(Story())]
        self._code_page, self._usual_font = "cp1252", 0
        self._fonts: dict[int | None, str] = {}
        self._font_pages: dict[int | None, str] = {}
        self._style_names: dict[int, str] = {}
        self._rows = {False: RowFormat(), True: RowFormat()}  # of an outer table, and of a nested one
        self._bytes, self._to_skip, self._is_optional = bytearray(), 0, False
        self._instruction, self._surrogate, self._notes = "", "", 0
        self._is_wrapper, self._page = b"\\fromhtml" in data[:200], list[str]()
        self._read(data)
        self.html = "".join(self._page)
        self.items = self._groups[0].story.finish()

    def _read(self, data: bytes) -> None:
        position = 0
        while token := _TOKEN.search(data, position):
            position, (word, number, byte, symbol, brace, text) = token.end(), token.groups()
            if word == b"bin":
                position += max(int(number or 0), 0)
            elif self._groups[-1].target == "skipped" and not brace:
                continue
            elif byte or text or symbol in (b"\\", b"{", b"}"):
                piece = bytes.fromhex(byte.decode()) if byte else text or symbol
                self._bytes += piece[self._to_skip :]
                self._to_skip = max(self._to_skip - len(piece), 0)
            else:
                self._flush()
                if brace == b"{":
                    if len(self._groups) > 4 * DEEPEST:
                        raise too_deep()
                    self._groups.append(replace(self._groups[-1]))
                elif brace:
                    self._close()
                    if len(self._groups) == 1:
                        return
                else:
                    self._control((word or symbol).decode("latin-1"), int(number or 1))
        raise EOFError

    def _flush(self) -> None:
        if self._bytes:
            group = self._groups[-1]
            font = self._usual_font if group.font is None else group.font
            text = self._bytes.decode(self._font_pages.get(font, self._code_page), "replace")
            self._add(text if group.target == "fonttbl" else in_font(text, self._fonts.get(font, "").strip("; ")))
        self._bytes, self._to_skip = bytearray(), 0

    def _add(self, text: str) -> None:
        group = self._groups[-1]
        if group.target == "fonttbl":
            self._fonts[group.font] = self._fonts.get(group.font, "") + text
        elif group.target == "stylesheet":
            self._style_names.setdefault(group.paragraph.get("s", -1), text.strip("; ").lower())
        elif self._is_wrapper:
            self._page += [text] * (group.target == "htmltag" or not group.is_rtf_only)
        elif group.is_deleted:
            group.story.paragraph.anchored.append(LeftOut(DELETED, text))
        elif group.target != "info":
            group.story.paragraph.add(text, group.style)

    def _control(self, word: str, number: int) -> None:
        group, is_optional, self._is_optional = self._groups[-1], self._is_optional, word == "*"
        if word in _LEFT_OUT:
            group.story.paragraph.anchored.append(LeftOut(_LEFT_OUT[word]))
        is_page_number = word == "fldrslt" and self._instruction.upper().split()[:1] in (["PAGE"], ["NUMPAGES"])
        if (
            word in _LEFT_OUT
            or word in _UNREAD
            or is_page_number
            or (is_optional and word not in _READ_THOUGH_OPTIONAL)
        ):
            group.target = "skipped"
        elif _OWN_STORY.fullmatch(word):
            group.story, group.target, group.style, group.paragraph = Story(), word, PLAIN, {}
        elif word in ("fonttbl", "stylesheet", "info", "nesttableprops", "htmltag"):
            group.target = word
        elif word == "u":
            pair, self._surrogate = self._surrogate + chr(number % 65536), ""
            if 0xD800 <= ord(pair[-1]) < 0xDC00:
                self._surrogate = pair[-1]
            else:
                self._add(pair.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            self._to_skip = group.substitutes
        elif word in _CHARACTERS:
            self._add(_CHARACTERS[word])
        elif word in ("par", "sect", "\n", "\r", "cell", "nestcell", "row", "nestrow"):
            self._end(word)
        else:
            self._set(group, word, number)

    def _set(self, group: _Group, word: str, number: int) -> None:
        if word in _SWITCHES:
            group.style = group.style._replace(**{_SWITCHES[word]: bool(number)})
        elif word in ("nosupersub", "sub", "up"):
            group.style = group.style._replace(is_raised=word == "up" and number >= 6)
        elif word == "plain":
            group.style, group.font, group.is_deleted = PLAIN, None, False
        elif word == "deleted":
            group.is_deleted = bool(number)
        elif word in ("pard", "s", "outlinelevel", "ls", "ilvl", "intbl", "itap"):
            group.paragraph = {} if word == "pard" else group.paragraph | {word: number}
        elif word == "htmlrtf":
            group.is_rtf_only = bool(number)
        elif word == "f":
            group.font = number
        elif word == "deff":
            self._usual_font = number
        elif word == "fcharset" and number in _CODE_PAGES:
            self._font_pages[group.font] = _CODE_PAGES[number]
        elif word == "ansicpg":
            with suppress(LookupError):
                self._code_page = codecs.lookup(f"cp{number}").name
        elif word == "uc":
            group.substitutes = number
        elif word in ("yr", "mo", "dy") and number:
            self.day[word] = number
        else:
            self._rows[group.target == "nesttableprops"].take(word, number)

    def _end(self, word: str) -> None:
        """Ends a paragraph, a cell or a row."""
        story, properties = self._groups[-1].story, self._groups[-1].paragraph
        depth = min(properties.get("itap", int("intbl" in properties)), DEEPEST)
        if word.endswith(("cell", "row")):
            depth = max(depth, 2) if word.startswith("nest") else 1
        if self._is_wrapper:
            self._add("\n")
            return
        if word.endswith("row"):
            story.end_row(depth, self._rows[depth > 1])
            return
        paragraph = story.paragraph
        named = re.fullmatch(r"title|heading (\d)", self._style_names.get(properties.get("s", 0), ""))
        outline = properties.get("outlinelevel", 9)
        paragraph.heading = int(named[1] or 0) if named else outline + 1 if outline < 9 else None
        paragraph.level = max(paragraph.level, "ls" in properties) * (properties.get("ilvl", 0) + 1)
        story.end_paragraph(depth, ends_cell=word.endswith("cell"))

    def _close(self) -> None:
        if len(self._groups) == 1:
            raise EOFError
        group = self._groups.pop()
        outer = self._groups[-1]
        if group.story is outer.story:
            return
        items, paragraph = group.story.finish(), outer.story.paragraph
        if group.target == "footnote":
            self._notes += 1
            paragraph.add_note(str(self._notes), items, outer.style)
        elif group.target in ("listtext", "pntext"):
            label = plain_text(items)
            paragraph.label, paragraph.level = label if re.search(r"\d|[a-zA-Z][.)]", label) else "", 1
        elif group.target == "fldinst":
            self._instruction = plain_text(items)
            if self._instruction.startswith(("FORMCHECKBOX", "FORMDROPDOWN")):
                paragraph.anchored.append(LeftOut("tick boxes and lists of a form"))
        else:
            self.margins.get(group.target[:6], paragraph.anchored).extend(items)
