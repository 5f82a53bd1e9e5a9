"""Mail in the Internet's format, alone or in a mailbox."""

import email
import email.policy
import re
from collections.abc import Iterator
from typing import Any

import webencodings

from facthop.errors import InputError
from facthop.formats.decoding import MISDECLARED, decode, decode_with_warnings
from facthop.formats.documents.detection import MAILBOX, has_headers
from facthop.formats.documents.html import items_of, parsed
from facthop.formats.documents.layout import PICTURES
from facthop.formats.documents.mail.messages import Message, text_body
from facthop.formats.documents.rich_text import LeftOut
from facthop.formats.limits import DEEPEST, too_deep

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_DELETED = re.compile(rb"^X-Mozilla-Status: [0-9a-f]{3}[89a-f]", re.IGNORECASE | re.MULTILINE)


def mails_in(mailbox: bytes) -> Iterator[tuple[int, bytes]]:
    """The mails of an mbox file with their numbers. One that is marked as deleted is gone for its owner."""
    data = mailbox if MAILBOX.match(mailbox) else decode(mailbox).encode()
    for number, mail in enumerate(filter(bytes.strip, MAILBOX.split(data)), 1):
        if not _DELETED.search(re.split(rb"\n\r?\n", mail, maxsplit=1)[0]):
            yield number, re.sub(rb"(?m)^>(>*From )", rb"\1", mail)


def parse(data: bytes) -> Message:
    """The message. A mail that an editor has saved again, perhaps as UTF-16, is text before it is a mail."""
    try:
        source = data if has_headers(data) else decode(data).encode()
        return _message(email.message_from_bytes(source, policy=email.policy.default), 0)
    except RecursionError as error:
        raise too_deep() from error
    except InputError:
        raise
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # its header parser has such slips
        raise InputError("is not a readable mail; save it as text") from error


def _message(mail: Any, depth: int) -> Message:
    message = Message({name: " ".join(str(mail[name]).split()) for name in _HEADERS if mail[name]})
    if mail["Date"] and mail["Date"].datetime:
        message.date = mail["Date"].datetime.date().isoformat()
    for part in _parts(mail, depth):
        name = part.get_filename()
        if part.get_content_type() == "message/rfc822" and part.is_multipart():
            inner = _message(part.get_payload(0), depth + 1)
            message.attachments.append((name or inner.headers.get("Subject", "a mail"), inner))
        elif part.get_content_maintype() == "image" and part["Content-ID"] and not part.is_attachment():
            message.body.append(LeftOut(PICTURES, name or ""))
        elif not _is_body(part):
            is_text = part.get_content_maintype() == "text" and part.get_content_subtype() != "html" and _charset(part)
            content = _text(part, []).encode() if is_text else part.get_payload(decode=True) or b""
            message.attachments.append((name or f"unnamed.{part.get_content_subtype()}", content))
        elif part.get_content_subtype() == "html":
            page = _text(part, message.warnings) if _charset(part) else part.get_payload(decode=True) or b""
            message.body += items_of(parsed(page, message.warnings))
        else:
            message.body += text_body(_text(part, message.warnings))
    return message


def _parts(part: Any, depth: int) -> Iterator[Any]:
    """The mail's leaf parts. Of alternatives, it takes the richest that says anything, as a mail program does."""
    if depth > DEEPEST:
        raise too_deep()
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    inner = [list(_parts(each, depth + 1)) for each in part.iter_parts()]
    if part.get_content_subtype() == "alternative":
        reporting_damage = [some for some in inner if any(map(_is_body, some))]
        shown = [some for some in reporting_damage if any(_is_body(each) and _has_words(each) for each in some)][-1:]
        inner = shown + [some for some in inner if not any(map(_is_body, some))]
    yield from (each for some in inner for each in some)


def _is_body(part: Any) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and not part.get_filename()


def _has_words(part: Any) -> bool:
    text = _text(part, [])
    return bool((re.sub("<[^<>]*>", "", text) if part.get_content_subtype() == "html" else text).strip())


def _charset(part: Any) -> Any:
    """The encoding that the part declares, as browsers and mail programs understand its label. ASCII says nothing."""
    label = part.get_content_charset("us-ascii")
    return None if label == "us-ascii" else webencodings.lookup(label)


def _text(part: Any, warnings: list[str]) -> str:
    data, charset = part.get_payload(decode=True) or b"", _charset(part)
    text: str = webencodings.decode(data, charset)[0] if charset else decode_with_warnings(data, warnings)
    if "\ufffd" in text and "\ufffd".encode() not in data:
        warnings.append(MISDECLARED)
    return (
        re.sub(r" \r?\n", "" if part.get_param("delsp") == "yes" else " ", text)
        if part.get_param("format") == "flowed"
        else text
    )
