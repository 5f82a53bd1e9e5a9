"""Small PDFs with text, rules and fields at given places, in points from the top left."""

from fpdf import FPDF

from facthop.formats.documents import pdf


class Sheet:
    """Draws in the order of the calls."""

    def __init__(self, font="Helvetica"):
        self.pdf, self.font = FPDF(unit="pt"), font
        self.pdf.set_auto_page_break(False)
        self.page()

    def page(self):
        self.pdf.add_page()
        return self

    def text(self, x, y, text, size=10, style="", *, right=False):
        """Returns where the text ends."""
        self.pdf.set_font(self.font, style, size)
        width = self.pdf.get_string_width(text)
        self.pdf.text(x - width * right, y, text)
        return x + width * (not right)

    def lines(self, x, y, lines, pitch=12, **options):
        for number, line in enumerate(lines):
            self.text(x, y + pitch * number, line, **options)
        return self

    def table(self, xs, y, rows, *, pitch=16, order="rows", bold=False, right=(), ruled=False):
        """`order` is "rows", "columns", "lines" or "backward". A cell has a line break where it is wrapped."""
        parts, tops = [], [y]
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                parts += [(number, column, tops[-1] + 11 * n, line) for n, line in enumerate(cell.split("\n")) if line]
            tops.append(tops[-1] + pitch + 11 * max(cell.count("\n") for cell in row))
        keys = {"rows": (0, 1, 2), "columns": (1, 2), "lines": (2, 1), "backward": (0, 1, 2)}[order]
        for number, column, at, line in sorted(parts, key=lambda p: [p[k] for k in keys], reverse=order == "backward"):
            is_right = column in right and number > 0
            self.text(
                xs[column + is_right] + (-2 if is_right else 2),
                at,
                line,
                style="B" * (bold and not number),
                right=is_right,
            )
        if ruled:
            for top in tops:
                self.pdf.line(xs[0], top - 11, xs[-1], top - 11)
            for x in xs:
                self.pdf.line(x, tops[0] - 11, x, tops[-1] - 11)
        return self

    @property
    def data(self):
        return bytes(self.pdf.output())

    def read(self):
        return pdf.read(self.data, "Title")


def records(layout):
    return [dict(block.cells) for block in layout.blocks if block.cells]


def as_records(rows):
    names, *body = [[" ".join(cell.split()) for cell in row] for row in rows]
    return [{name: cell for name, cell in zip(names, row, strict=True) if cell} for row in body]


def paragraphs(layout):
    return [layout.text[block.start : block.end] for block in layout.blocks if not block.cells]


def annotated(labels, annotations, *, catalog=None, font="/Subtype/Type1/BaseFont/Helvetica"):
    """A page with these (x, y, text), and these (x, y, width, height, entries) as its annotations."""
    content = "".join(f"BT /F 10 Tf {x} {842 - y} Td ({text}) Tj ET\n" for x, y, text in labels)
    references = " ".join(f"{5 + number} 0 R" for number in range(len(annotations)))
    fonts = f"<</Font<</F<</Type/Font{font}>>>>>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R {f'/AcroForm<</Fields[{references}]>>' if catalog is None else catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources{fonts}/Annots[{references}]>>",
        f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        *(
            f"<</Type/Annot/Rect[{x} {842 - y - h} {x + w} {842 - y}] {entries}>>"
            for x, y, w, h, entries in annotations
        ),
    ]
    text, offsets = "%PDF-1.7\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
    return f"{text}xref\n0 {size}\n0000000000 65535 f \n{offsets}{trailer}".encode("latin-1")


def field(x, y, name, value, width=120, extra=""):
    return x, y, width, 16, f"/Subtype/Widget/FT/Tx/T({name})/V({value}){extra}"


def box(x, y, name, is_checked):
    state = "/Yes" if is_checked else "/Off"
    return x, y, 10, 10, f"/Subtype/Widget/FT/Btn/T({name})/V{state}/AS{state}"
