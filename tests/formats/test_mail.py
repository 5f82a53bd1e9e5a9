"""Mail in its three kinds of file, with what is attached to it."""

import gzip
import struct
from email.message import EmailMessage

import compressed_rtf
import pytest
from file_helpers import FILES, compound_file, content_of, layout_of, rows_of

from facthop import InputError
from facthop.ingest.passages import split_passages

FEES = "name,fee\nZoë Brel,5\n"


def mail(subject="Fees", body="See the list.", **attached):
    message = EmailMessage()
    message["From"], message["Subject"] = "Ida Moss <ida@example.org>", subject
    message.set_content(body)
    for name, content in attached.items():
        kind = ("application", "octet-stream") if isinstance(content, bytes) else ()
        message.add_attachment(content, *kind, filename=name.replace("_", "."))
    return message


def test_attachments_are_sections_and_those_that_cannot_be_read_are_named():
    letter = (FILES / "cases" / "struck-out.docx").read_bytes()
    attached = {"fees_csv_gz": gzip.compress(FEES.encode()), "old_eml": mail("Lease", lease_docx=letter)}
    attached |= {"tool_exe": b"MZ\0", "cut_xlsx": b"PK\x03\x04", "logins_csv": "user,password\nida,hunter2x\n"}
    layout = layout_of("a.eml", bytes(mail(**attached)))
    assert rows_of(layout) == ["name=Zoë Brel; fee=5"] and "hunter2x" not in layout.text
    [rent] = [passage for passage in split_passages("a", layout) if "£750" in passage.text]
    assert rent.section == ("Fees", "old.eml", "lease.docx")
    assert [warning[:66] for warning in layout.warnings] == [
        "in old.eml, in lease.docx, left out: struck-out text (£900)",
        "its attachment tool.exe is not read: it is not text, Markdown, HTM",
        "its attachment cut.xlsx is not read: it is damaged or cut short",
        "its attachment logins.csv is not read: it holds passwords or keys",
    ]


def test_the_limits_cover_attachments(monkeypatch):
    monkeypatch.setattr("facthop.formats.documents.mail.messages.DEEPEST", 2)
    monkeypatch.setattr("facthop.formats.documents.mail.messages.LARGEST_FILE", 3000)
    nested = mail(a_eml=bytes(mail(b_eml=bytes(mail(c_txt="Too deep.")))))
    assert "c.txt is not read: it is nested" in layout_of("a.eml", bytes(nested)).warnings[0]
    large = mail(a_txt_gz=gzip.compress(b"word " * 999), b_txt="More.")
    assert "b.txt is not read" in layout_of("a.eml", bytes(large)).warnings[0]
    with pytest.raises(InputError, match="nested"):
        layout_of("a.eml", b"Content-Type: message/rfc822\n\n" * 150)


def test_the_form_of_a_mail_that_people_see_is_read():
    message = mail(body="The rent is £900 £750.")
    message.add_alternative("<p>The rent is <s>£900</s> £750.<blockquote>Was it £900?</blockquote>", subtype="html")
    assert layout_of("a.eml", bytes(message)).text.endswith("The rent is £750.\n\n> Was it £900?")


@pytest.mark.parametrize(
    ("charset", "codec"), [("; charset=iso-8859-1", "cp1252"), ("", "utf-8"), ("; charset=no-such", "utf-8")]
)
def test_a_mails_encoding(charset, codec):
    source = f"Subject: Hall\nContent-Type: text/plain{charset}\n\nIt’s Zoë’s.\n"
    assert layout_of("a.eml", source.encode(codec)).text == "Subject: Hall\n\nIt’s Zoë’s."


def test_a_mail_that_an_editor_saved_again():
    source = bytes(mail())
    for codec in ("utf-16", "utf-8-sig"):
        assert layout_of("a.eml", source.decode().encode(codec)).text == layout_of("a.eml", source).text


def mailbox(*messages, ending=b"\n"):
    marked = (b"From - Tue Mar  4 09:00:00 2025\n" + bytes(message) + b"\n" for message in messages)
    return b"".join(marked).replace(b"\n", ending)


def test_each_mail_of_a_mailbox_is_a_document(quick, write):
    mails = [mail("Hall", ">From May it is shut."), mail("Fees", fees_csv=FEES), mail("Gone")]
    mails[2]["X-Mozilla-Status"] = "0009"
    assert quick.add(write("box.mbox", mailbox(*mails))).added == ("Hall", "Fees")
    assert quick.show("Hall").text.endswith("\n\nFrom May it is shut.")
    assert [fact.value for fact in quick.facts("Zoë Brel")] == ["5"]
    report = quick.add(write("box.mbox", mailbox(*mails, mail("Hall", "It is open."), ending=b"\r\n")))
    assert report.unchanged == ("Hall", "Fees") and report.added[0].startswith("Hall #")


def properties(header, numbers=(), **streams):
    """A folder of an Outlook file. Streams are named by their tags, as `x0037`."""
    table = bytes(header) + b"".join(struct.pack("<HHIQ", 3, tag, 0, value) for tag, value in numbers)
    folder = {"__properties_version1.0": table}
    for tag, value in streams.items():
        kind = {str: "001F", bytes: "0102", dict: "000D"}[type(value)]
        folder[f"__substg1.0_{tag[1:]}{kind}"] = value.encode("utf-16-le") if isinstance(value, str) else value
    return folder


WRAPPED = (
    rb"{\rtf1\ansi\fromhtml1{\*\htmltag <p>}\htmlrtf x\htmlrtf0 Zo\'eb {\*\htmltag <s>}old{\*\htmltag </s>} pays.}"
)


@pytest.mark.parametrize(
    "body",
    [
        {"x1000": "Zoë pays."},
        {"x1000": "Zoë old pays.", "x1013": "Zoë <s>old</s> pays.".encode()},
        {"x1009": compressed_rtf.compress(rb"{\rtf1\ansi Zo\'eb pays.}")},
        {"x1009": compressed_rtf.compress(WRAPPED)},
    ],
    ids=["text", "html", "rtf", "html in rtf"],
)
def test_an_outlook_message(body):
    sent = [(0x0039, 133_855_524_000_000_000)]
    tree = properties(32, sent, x0037="Fees", x0C1A="Ida Moss", x0C1F="/O=EXCHANGE", x5D01="ida@example.org", **body)
    tree["__recip_version1.0_#00000000"] = properties(8, [(0x0C15, 2)], x3001="Tom Reyl", x3003="tom@example.org")
    tree["__attach_version1.0_#00000000"] = properties(8, x3707="fees.csv", x3701=FEES.encode())
    inner = properties(24, sent, x0037="Lease", x1000="The rent is £750.")
    tree["__attach_version1.0_#00000001"] = properties(8, x3001="Lease", x3701=inner)
    layout = layout_of("a.msg", compound_file(tree))
    assert layout.text.startswith(
        "From: Ida Moss <ida@example.org>\nCc: Tom Reyl <tom@example.org>\nDate: Tue, 04 Mar 2025 09:00:00 +0000\n"
        "Subject: Fees\n\nZoë pays.\n\nAttachments: fees.csv, Lease\n"
    )
    assert (layout.title, layout.date, rows_of(layout)) == ("Fees", "2025-03-04", ["name=Zoë Brel; fee=5"])
    assert layout.text.endswith("The rent is £750.")


def test_an_old_word_file_is_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"save it as \.docx"):
        content_of("a.doc", compound_file({"WordDocument": b"x"})).layout()
