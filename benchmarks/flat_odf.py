"""Writes documents as flat OpenDocument files, for LibreOffice to save in other formats."""

from dataclasses import dataclass, field
from xml.sax.saxutils import escape

_SPACES = {
    **{
        name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"
        for name in ("office", "style", "text", "table", "form")
    },
    "draw": "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0",
    "fo": "urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0",
    "svg": "urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0",
    "ooo": "http://openoffice.org/2004/office",
}
_KINDS = {"fodt": "text", "fods": "spreadsheet", "fodp": "presentation"}
LOOKS = ("grid", "rows", "open", "banded", "header", "columns")
"""A table's rules: around every cell, under every row, none, shading alone, under the header, or between columns."""


@dataclass(frozen=True)
class Merged:
    text: str
    columns: int = 1
    rows: int = 1


Cell = str | Merged | None  # None lies under a merged cell


@dataclass
class Document:
    """`ending` is fodt, fods or fodp. Methods that return text give markup; the others add to the body."""

    ending: str
    font: str
    size: float
    header: str = ""
    footer: str = ""
    body: list[str] = field(default_factory=list)
    _styles: dict[str, str] = field(default_factory=dict)
    _controls: list[str] = field(default_factory=list)

    def style(self, family: str, properties: str) -> str:
        return self._styles.setdefault(f'style:family="{family}">{properties}', f"s{len(self._styles)}")

    def _type(self, scale: float = 1, *, bold: bool = False) -> str:
        return (
            f'<style:text-properties fo:font-family="{self.font}" fo:font-size="{self.size * scale:.1f}pt" '
            f'fo:font-weight="{"bold" if bold else "normal"}"/>'
        )

    def p(self, text: str, *, bold: bool = False, layout: str = "", tabs: str = "") -> str:
        properties = f"<style:paragraph-properties {layout}>{tabs}</style:paragraph-properties>{self._type(bold=bold)}"
        return f'<text:p text:style-name="{self.style("paragraph", properties)}">{text}</text:p>'

    def paragraph(self, text: str, layout: str = "") -> None:
        self.body.append(self.p(text, layout=f'fo:margin-top="0.2cm" fo:margin-bottom="0.2cm" {layout}'))

    def heading(self, text: str, level: int = 1) -> None:
        self.body.append(f'<text:h text:style-name="Heading_20_{level}" text:outline-level="{level}">{text}</text:h>')

    def items(self, texts: list[str], *, numbered: bool) -> None:
        items = "".join(f"<text:list-item>{self.p(text)}</text:list-item>" for text in texts)
        self.body.append(f'<text:list text:style-name="{"numbers" if numbered else "bullets"}">{items}</text:list>')

    def struck(self, text: str) -> str:
        style = self.style("text", '<style:text-properties style:text-line-through-style="solid"/>')
        return f'<text:span text:style-name="{style}">{text}</text:span>'

    def footnote(self, text: str) -> str:
        body = f'<text:note-body><text:p text:style-name="Footnote">{text}</text:p></text:note-body>'
        return f'<text:note text:note-class="footnote"><text:note-citation/>{body}</text:note>'

    def control(self, value: str) -> str:
        """A text field of a form, filled in."""
        name = f"c{len(self._controls)}"
        self._controls.append(
            f'<form:text form:name="{name}" form:id="{name}" form:current-value="{value}" form:value="{value}" '
            'form:control-implementation="ooo:com.sun.star.form.component.TextField"/>'
        )
        style = self.style(
            "graphic", '<style:graphic-properties style:vertical-pos="middle" style:vertical-rel="line"/>'
        )
        return (
            f'<draw:control text:anchor-type="as-char" draw:style-name="{style}" svg:width="6cm" svg:height="0.6cm" '
            f'draw:control="{name}"/>'
        )

    def in_columns(self, start: int, count: int) -> None:
        """Sets the body from this place on in columns."""
        columns = f'<style:columns fo:column-count="{count}" fo:column-gap="0.7cm"/>'
        style = self.style("section", f"<style:section-properties>{columns}</style:section-properties>")
        self.body[start:] = [
            f'<text:section text:style-name="{style}" text:name="c{start}">',
            *self.body[start:],
            "</text:section>",
        ]

    def tabbed(self, rows: list[list[str]], stops: list[float], *, dotted: bool) -> None:
        """A table that was typed with tabs. The last column is set to the right."""
        leader = ' style:leader-style="dotted" style:leader-text="."' * dotted
        tabs = "".join(f'<style:tab-stop style:position="{stop}cm"/>' for stop in stops[:-1])
        tabs += f'<style:tab-stop style:position="{stops[-1]}cm" style:type="right"{leader}/>'
        for number, row in enumerate(rows):
            text = "<text:tab/>".join(map(escape, row))
            self.body.append(self.p(text, bold=not number, tabs=f"<style:tab-stops>{tabs}</style:tab-stops>"))

    def table(
        self,
        rows: list[list[Cell]],
        widths: list[float],
        look: str,
        *,
        headers: int = 1,
        bold: bool = True,
        repeat: bool = False,
        align: str = "top",
        name: str = "",
    ) -> None:
        """`widths` are in centimetres. A cell's text is markup, with a line break between paragraphs."""
        styles = (
            self.style("table-column", f'<style:table-column-properties style:column-width="{w}cm"/>') for w in widths
        )
        columns = "".join(f'<table:table-column table:style-name="{style}"/>' for style in styles)
        lines = []
        for number, row in enumerate(rows):
            is_header, rule = number < headers, '="0.5pt solid #000000"'
            under = f"fo:border-bottom{rule}" * (number in (headers - 1, len(rows) - 1))
            box = {
                "grid": f"fo:border{rule}",
                "rows": f"fo:border-bottom{rule}",
                "banded": 'fo:background-color="#dde4ee"' * (number % 2 == 0),
                "header": under,
                "columns": f"fo:border-left{rule} fo:border-right{rule} {under} "
                + f"fo:border-top{rule}" * (not number),
            }.get(look, "")
            cells = (self._cell(cell, f'{box} style:vertical-align="{align}"', is_header and bold) for cell in row)
            lines.append(f"<table:table-row>{''.join(cells)}</table:table-row>")
        if repeat:
            lines[:headers] = ["<table:table-header-rows>", *lines[:headers], "</table:table-header-rows>"]
        size = f'style:width="{sum(widths)}cm" table:align="left" fo:margin-top="0.2cm" fo:margin-bottom="0.5cm"'
        style = self.style("table", f"<style:table-properties {size}/>")
        name = name or f"Table{len(self.body)}"
        self.body.append(
            f'<table:table table:name="{name}" table:style-name="{style}">{columns}{"".join(lines)}</table:table>'
        )

    def _cell(self, cell: Cell, box: str, bold: bool) -> str:
        if cell is None:
            return "<table:covered-table-cell/>"
        cell = Merged(cell) if isinstance(cell, str) else cell
        is_number = cell.text.lstrip("£").replace(",", "").replace(".", "").isdigit()
        layout = f'fo:text-align="{"center" if cell.columns > 1 and bold else "end" if is_number else "start"}"'
        spans = f'table:number-columns-spanned="{cell.columns}" table:number-rows-spanned="{cell.rows}"'
        if self.ending == "fods":
            properties = (
                f"<style:table-cell-properties {box}/><style:paragraph-properties {layout}/>{self._type(bold=bold)}"
            )
            value = f'office:value-type="float" office:value="{cell.text}"' if cell.text.isdigit() else ""
            content = f"<text:p>{cell.text}</text:p>"
        else:
            properties, value = f'<style:table-cell-properties fo:padding="0.08cm" {box}/>', ""
            content = "".join(self.p(text, bold=bold, layout=layout) for text in cell.text.split("\n"))
        style = self.style("table-cell", properties)
        return f'<table:table-cell table:style-name="{style}" {spans} {value}>{content}</table:table-cell>'

    def slide(self, title: str) -> None:
        """Makes a slide of the table that was added last."""
        style = self.style("graphic", '<style:graphic-properties draw:fill="none" draw:stroke="none"/>')
        large = self.style("text", self._type(2, bold=True))
        frame = f'<draw:frame draw:style-name="{style}" svg:x="1.5cm" svg:width="18cm"'
        self.body[-1] = (
            f'<draw:page draw:master-page-name="Standard">{frame} svg:y="1cm" svg:height="2cm"><draw:text-box><text:p>'
            f'<text:span text:style-name="{large}">{title}</text:span></text:p></draw:text-box></draw:frame>'
            f'{frame} svg:y="4cm" svg:height="7cm">{self.body[-1]}</draw:frame></draw:page>'
        )

    def xml(self) -> str:
        kind, spaces = _KINDS[self.ending], " ".join(f'xmlns:{name}="{space}"' for name, space in _SPACES.items())
        header = f"<style:header>{self.p(self.header)}</style:header>" if self.header else ""
        number = '<text:page-number text:select-page="current"/>'
        footer = f"<style:footer>{self.p(f'{self.footer} - Page {number}')}</style:footer>" if self.footer else ""
        named = [f'<style:style style:name="Footnote" style:family="paragraph">{self._type(0.85)}</style:style>']
        for level, scale in ((1, 1.6), (2, 1.2)):
            named.append(
                f'<style:style style:name="Heading_20_{level}" style:display-name="Heading {level}" '
                'style:family="paragraph"><style:paragraph-properties fo:margin-top="0.4cm" fo:margin-bottom="0.2cm" '
                'fo:keep-with-next="always"/>'
                f"{self._type(scale, bold=True)}</style:style>"
            )
        indent = '<style:list-level-properties text:space-before="0.5cm" text:min-label-width="0.7cm"/>'
        for name, tag, mark in (
            ("bullets", "bullet", 'text:bullet-char="•"'),
            ("numbers", "number", 'style:num-format="1" style:num-suffix="."'),
        ):
            level = f'<text:list-level-style-{tag} text:level="1" {mark}>{indent}</text:list-level-style-{tag}>'
            named.append(f'<text:list-style style:name="{name}">{level}</text:list-style>')
        styles = "".join(
            f'<style:style style:name="{name}" {rest}</style:style>' for rest, name in self._styles.items()
        )
        forms = f"<office:forms><form:form>{''.join(self._controls)}</form:form></office:forms>" * bool(self._controls)
        return (
            f'<?xml version="1.0" encoding="UTF-8"?><office:document {spaces} office:version="1.3" '
            f'office:mimetype="application/vnd.oasis.opendocument.{kind}"><office:styles>{"".join(named)}</office:styles>'
            f'<office:automatic-styles>{styles}<style:page-layout style:name="A4"><style:page-layout-properties '
            'fo:page-width="21cm" fo:page-height="29.7cm" fo:margin="2cm"/><style:header-style>'
            '<style:header-footer-properties fo:margin-bottom="0.5cm"/></style:header-style><style:footer-style>'
            '<style:header-footer-properties fo:margin-top="0.5cm"/></style:footer-style></style:page-layout>'
            '</office:automatic-styles><office:master-styles><style:master-page style:name="Standard" '
            f'style:page-layout-name="A4">{header}{footer}</style:master-page></office:master-styles>'
            f"<office:body><office:{kind}>{forms}{''.join(self.body)}</office:{kind}></office:body></office:document>"
        )
