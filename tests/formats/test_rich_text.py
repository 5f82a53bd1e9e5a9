"""Word, HTML, Markdown, RTF and reStructuredText read as a person sees them."""

from pathlib import Path

import pytest
from file_helpers import archive, layout_of, prose_of, rows_of

from facthop import InputError
from facthop.ingest.passages import split_passages
from facthop.text.words import flatten, sentences, without_markup

SPACES = 'xmlns:w="urn:w" xmlns:m="urn:m" xmlns:mc="urn:mc" xmlns:r="urn:/relationships"'


def links(*kinds, folder=""):
    return "<Links>" + "".join(f'<Link Id="{k}" Type="{k}" Target="{folder}{k}.xml"/>' for k in kinds) + "</Links>"


def word(body, **parts):
    members = {
        f"word/{name}.xml": f"<w:x {SPACES}>{xml}</w:x>" for name, xml in {"officeDocument": body, **parts}.items()
    }
    members |= {
        "_rels/.rels": links("officeDocument", folder="word/"),
        "word/_rels/officeDocument.xml.rels": links(*parts),
    }
    return layout_of("a.docx", archive(members))


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(r if r[0] == '<' else run(r) for r in runs)}</w:p>"


def field(instruction, *result, data=""):
    begin, middle, end = (
        f'<w:r><w:fldChar w:fldCharType="{k}">{d}</w:fldChar></w:r>'
        for k, d in [("begin", data), ("separate", ""), ("end", "")]
    )
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{middle}{''.join(map(run, result))}{end}"


def math(*parts):
    return "".join(f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>" for tag, text in parts)


BOX = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"


@pytest.mark.parametrize(
    ("runs", "seen"),
    [
        (["A ", "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>", f"<w:ins>{run('new')}</w:ins>"], "A new"),
        (["A", f"<w:moveFrom>{run(' moved')}</w:moveFrom>"], "A"),
        (
            ["A ", run("b ", '<w:rStyle w:val="Child"/>'), run("c", '<w:rStyle w:val="Child"/><w:vanish w:val="0"/>')],
            "A c",
        ),
        (["A ", run("b", "<w:dstrike/>"), run("c", '<w:strike w:val="false"/>')], "A c"),
        (
            ["By:", f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click')}</w:sdtContent></w:sdt>"],
            "By:",
        ),
        (["See ", field("REF a", "4.2"), field(" PAGE ", "7")], "See 4.2"),
        ([field("FORMCHECKBOX", data="<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"), " Paid"], "☒ Paid"),
        (["5 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "g"], "5 μg"),
        (["10", run("-3", '<w:vertAlign w:val="superscript"/>'), " m"], "10^-3 m"),
        ([f"<m:oMath><m:f>{math(('num', 'a+b'), ('den', '2'))}</m:f></m:oMath>"], "(a+b)/2"),
        (
            [
                f"<m:oMath><m:f>{math(('num', '1'), ('den', '2'))}</m:f>"
                f"<m:sSup>{math(('e', 'v'), ('sup', '2'))}</m:sSup></m:oMath>"
            ],
            "(1/2)v^2",
        ),
        (
            [
                f"<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>"
            ],
            "Boxed",
        ),
    ],
)
def test_a_word_paragraph(runs, seen):
    styles = '<w:style w:styleId="Gone"><w:rPr><w:vanish/></w:rPr></w:style>'
    styles += '<w:style w:styleId="Child"><w:basedOn w:val="Gone"/></w:style>'
    assert word(paragraph(*runs), styles=styles).text == seen


def test_word_numbers_come_from_styles_and_start_again():
    def level(number, form, text):
        return f'<w:lvl w:ilvl="{number}"><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'

    def item(text, name, depth):
        return paragraph(text, properties=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{name}"/></w:numPr>')

    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{level(0, "upperRoman", "Part %1")}{level(1, "lowerLetter", "(%2)")}'
    )
    numbering += '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2">'
    numbering += (
        '<w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>'
    )
    styles = '<w:style w:styleId="H"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr>'
    styles += '<w:outlineLvl w:val="0"/></w:pPr></w:style>'
    heading = paragraph("Fees", properties='<w:pStyle w:val="H"/>')
    body = heading + item("x", 1, 1) + item("y", 1, 1) + heading + item("z", 1, 1) + item("v", 2, 0) + item("w", 2, 0)
    layout = word(body, numbering=numbering, styles=styles)
    assert layout.text.split("\n\n") == [
        "Part I Fees",
        "(a) x",
        "(b) y",
        "Part II Fees",
        "(a) z",
        "Part IX v",
        "Part X w",
    ]
    assert layout.title == "Part I Fees"


def test_a_word_table_with_wrapped_and_deleted_rows():
    def row(*cells, properties=""):
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(f'<w:tc>{paragraph(c)}</w:tc>' for c in cells)}</w:tr>"

    rows = row("Site", "Manager", "Deputy") + f"<w:sdt><w:sdtContent>{row('Pell', 'Tor', 'Lio')}</w:sdtContent></w:sdt>"
    rows += row("Old", "Bo", "Al", properties="<w:del/>") + row("Eli", "Dag", properties='<w:gridBefore w:val="1"/>')
    layout = word(f"<w:tbl>{rows}</w:tbl>")
    assert rows_of(layout) == ["Site=Pell; Manager=Tor; Deputy=Lio", "Manager=Eli; Deputy=Dag"]
    assert "tracked deletions" in layout.warnings[0]


def test_a_table_that_was_typed_with_tabs():
    def typed(*lines):
        return word("".join(paragraph(line.replace("\t", "</w:t><w:tab/><w:t>")) for line in lines))

    layout = typed("Site\tTown\t\tRent", "Pell Mill\tEly\t£90", "Quay\t\tBodo\t£75")
    assert [dict(block.cells) for block in layout.blocks][1] == {"Site": "Quay", "Town": "Bodo", "Rent": "£75"}
    assert not any(block.cells for block in typed("1.\tPay\tnow", "2.\tSign\there", "3.\tGo\thome").blocks)


def test_smartart_is_a_list_and_a_picture_is_named():
    def point(name, text):
        return f'<w:pt modelId="{name}"><w:t><w:p>{run(text)}</w:p></w:t></w:pt>'

    points = '<w:pt modelId="0" type="doc"/>' + point(2, "Tom Reyl") + point(1, "Ida Moss")
    diagram = (
        f'<w:ptLst>{points}</w:ptLst><w:cxnLst><w:cxn srcId="0" destId="1"/><w:cxn srcId="1" destId="2"/></w:cxnLst>'
    )
    drawn = (
        '<w:graphicData><w:relIds r:dm="data"/></w:graphicData><w:inline><w:docPr descr="The mill"/><w:pic/></w:inline>'
    )
    layout = word(paragraph(f"<w:r><w:drawing>{drawn}</w:drawing></w:r>"), data=diagram)
    assert [(layout.text[b.start : b.end], b.level) for b in layout.blocks] == [("Ida Moss", 1), ("Tom Reyl", 2)]
    assert layout.warnings == ["left out: pictures (The mill)"]


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("Rent <del>£900</del> <s>£800</s> <ins>£750</ins>", "Rent £750"),
        ('A <span style="text-decoration: line-through">b</span><span style="DISPLAY:none">c</span>', "A"),
        (
            "<style>.o{text-decoration:line-through} p .x, .y{display:none}</style><p>A <i class=o>b</i><i class=y>c",
            "A",
        ),
        ("<style>.tab.on{display:block} .tab{display:none}</style><p class='tab on'>A<p class=tab>B", "A"),
        ("<style>@media print{p{display:none}} body{display:none} p:odd(){display:none}</style><p>A", "A"),
        ('<p style="visibility:hidden">A <b style="visibility:visible">B</b>', "B"),
        ('It cost £4,500<sup><a href="#n">[2]</a></sup> for 9 m<sup>2</sup>.', "It cost £4,500[^2] for 9 m^2."),
        ("<ol start=4><li>A<ol type=a><li>B<ul><li>C</ul></ol><li value=9><p>D</ol>", "4. A\n\na. B\n\nC\n\n9. D"),
        ("<math><msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt><annotation>no</annotation></math>", "√(x+1)"),
        (
            "Boat <input value=Tern> <select><option>A<option selected>B</select><input type=hidden value=x>",
            "Boat Tern B",
        ),
        ('Staff: 4<sup><a href="#n">2</a></sup>', "Staff: 4[^2]"),
        ("<dl><dt>Owner<dd>Ida<dt>Town<dd>Ely</dl>", "Owner: Ida\n\nTown: Ely"),
        ("<table role=presentation><tr><td>A<td>B<tr><td>C<td>D</table>", "A\n\nB\n\nC\n\nD"),
    ],
)
def test_a_web_page(page, seen):
    assert layout_of("a.html", page).text == seen


def test_a_page_is_decoded_as_it_declares():
    page = '<html><meta charset="{}"><p>Ł12'
    layout = layout_of("a.html", page.format("iso-8859-2").encode("iso-8859-2"))
    assert (layout.text, layout.warnings) == ("Ł12", [])
    assert "declares" in layout_of("a.html", page.format("utf-8").encode("iso-8859-2")).warnings[0]


@pytest.mark.parametrize(
    "text", ["Ticket,Price\nDay pass,£12\nWeek,£70\n", "nom,ville\nHélène,Sète\n", "name,city\nNiccolò Rossi,Forlì\n"]
)
def test_a_guessed_encoding_is_named(text):
    layout = layout_of("a.csv", text.encode("cp1252"))
    assert layout.text == text and "is read as Windows-1252" in layout.warnings[0]


def test_a_coloured_log_is_text():
    assert "Zoë" in layout_of("a.log", "\x1b[31mZoë\x1b[0m logged in\n" * 9).text


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("The rent is ~~£900~~ £750.", "The rent is £750."),
        ("It is <del>Lio</del> <s>Bo</s> <span style='display: none'>Al</span> Eli.", "It is Eli."),
        ("~~One. Two is\nhere.~~ Three.", "Three."),
        ("Wait ~~5 or ~~10 minutes, and type `~~a~~`.", "Wait ~~5 or ~~10 minutes, and type ~~a~~."),
        (
            "Ask [[Dag Moen|Dag]], [[people/Ulf Berg#Role]] or [[eli-foss|Eli Foss]].",
            "Ask Dag Moen, Ulf Berg or Eli Foss.",
        ),
        ("Use a[[1]], [[1, 2]] or [[ -f x ]].", "Use a[[1]], [[1, 2]] or [[ -f x ]]."),
        ("It cost £4,500[^tax] or £300<sup>2</sup>.", "It cost £4,500 or £300."),
    ],
)
def test_markdown_prose(text, seen):
    assert without_markup(text) == flatten(text)[0] == seen
    assert " ".join(without_markup(text[start:end]) for start, end in sentences(text)).strip() == seen


def test_markdown_tables_fields_and_struck_blocks():
    text = """---
owner: "[[Ida Moss]]"
date: 2024-05-02
---
# [[Pell Mill]] ~~draft~~

| Name | Fee |
|-|-|
| Ida | ~~£900~~ £4,500<sup>2</sup> |
| ~~Lio~~ | ~~£5~~ |

<table><tr><th>Boat</th><th>Berth</th></tr>
<tr><td>Tern</td><td>4</td></tr></table>

<del>

The warden is Lio Brandt.

</del>

The post is vacant.
"""
    layout = layout_of("a.md", text)
    assert (layout.title, layout.date, layout.text, prose_of(layout)) == (
        "Pell Mill",
        "2024-05-02",
        text,
        "The post is vacant.",
    )
    assert rows_of(layout)[::2] == ["name=Pell Mill; owner=Ida Moss", "Name=Ida; Fee=£4,500"]
    assert rows_of(layout)[3:] == ["Boat=Tern; Berth=4"]


def test_a_bold_row_of_a_markdown_table_is_a_section():
    text = "| Name | Town |\n|-|-|\n| Ida | Ely |\n| **Former staff** | |\n| Tom | York |"
    assert rows_of(layout_of("a.md", text)) == ["Name=Ida; Town=Ely", "Name=Tom; Town=York; section=Former staff"]


def test_rtf_as_word_writes_it():
    text = rb"""{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial Cyr;}}{\*\generator W;}
{\info{\title No}{\creatim\yr2024\mo5\dy2}}Zo\'eb in {\f1\'cc\'e8\'f0} pays \u8364?5 {\deleted 7 }\{net\}
{\pict\bin2 }}}\par
\trowd\cellx900\clmgf\cellx1800\clmrg\cellx2700\pard\intbl Site\cell Warden\cell\cell\row
\trowd\cellx900\cellx1800\cellx2700\pard\intbl\cell Day\cell Night\cell\row
\trowd\cellx910\cellx2700\pard\intbl Pell\cell Tor\cell\row\pard End}"""
    layout = layout_of("a.doc", text)
    assert layout.text.startswith("Zoë in Мир pays €5 {net}\n\n") and layout.date == "2024-05-02"
    assert rows_of(layout) == ["Site=Pell; Warden Day=Tor; Warden Night=Tor"]
    assert layout.warnings == ["left out: tracked deletions (7)", "left out: pictures"]


def test_restructuredtext():
    Path("private.txt").write_text("The code is 4471.")
    text = """Fleet
====

:Owner: Ida Moss

.. a comment

Call :func:`~radio` about the *fee* [#]_ of |boat|.

.. |boat| replace:: Tern
.. [#] Before tax.
.. include:: private.txt
.. versionadded:: 2.0

   Skua joined.

3. Paint it.

+------+-------------+
| Boat | Crew        |
|      +------+------+
|      | Mate | Cook |
+======+======+======+
| Tern | Lio  | Eli  |
+------+------+------+

.. list-table:: Vans
   :header-rows: 1

   * - Van
     - Bay
   * - Clover
     - 7
"""
    layout = layout_of("a.rst", text)
    assert layout.title == "Fleet"
    assert (
        prose_of(layout)
        == "Call radio about the fee of Tern. Before tax. versionadded: 2.0 Skua joined. 3. Paint it. Vans"
    )
    assert rows_of(layout) == [
        "name=Fleet; Owner=Ida Moss",
        "Boat=Tern; Crew Mate=Lio; Crew Cook=Eli",
        "Van=Clover; Bay=7",
    ]
    assert layout.warnings == ["left out: included files and raw markup (.. include:: private.txt)"]
    assert split_passages("a", layout)[-1].section == ("Fleet", "Vans")


def flat(body):
    spaces = 'xmlns:office="urn:o" xmlns:table="urn:t"'
    return f"<office:document {spaces}><office:body>{body}</office:body></office:document>"


REPEATED = '<table-row number-rows-repeated="9999999"><table-cell number-columns-repeated="9999"><p>x</p></table-cell>'
REFUSED = {
    "deep.rtf": ("{\\rtf1" + "{" * 999, "nested"),
    "cut.rtf": ("{\\rtf1 Half a {\\b sent", "not a readable RTF"),
    "deep.rst": ("".join(" " * depth + "a\n\n" for depth in range(400)), "nested"),
    "deep.fodt": (flat("<text>" + "<section>" * 999 + "</section>" * 999 + "</text>"), "nested"),
    "vast.fods": (flat(f"<spreadsheet><table>{REPEATED}</table-row></table></spreadsheet>"), "cells"),
    "locked.odt": (archive({"content.xml": "?", "META-INF/manifest.xml": "<a><encryption-data/></a>"}), "password"),
    "bare.docx": (archive({"word/a.xml": ""}), "not a readable Word"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(name):
    with pytest.raises(InputError, match=REFUSED[name][1]):
        layout_of(name, REFUSED[name][0])
