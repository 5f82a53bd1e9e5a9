"""Recognises private keys, credential files and password tables, by their content."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from facthop.formats.documents.tables.rows import Cells

# A header alone, or with "..." for a body, is a manual that speaks of keys.
_PRIVATE_KEY = re.compile(
    r"-{4,5} ?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}(?:\s|\\[rn]|>)+"
    r"(?:[\w-]+: [^\n]*\n\s*){0,5}(?:[A-Za-z0-9+/=]{40}|[A-Za-z0-9+/=]{6,39}(?:\s|\\[rn])+-{4,5} ?END)"
    r"|PuTTY-User-Key-File-\d: |AGE-SECRET-KEY-1[A-Z0-9]{50}"
)
_ACCESS_TOKEN = re.compile(
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|[sr]k_live_|sk-(?:proj|ant)-|hf_|npm_|pypi-)"
    r"(?=[\w-]{0,99}\d)(?=[\w-]{0,99}[A-Z])[\w-]{20,}"
)
_SECRET_NAME = re.compile(
    r"(?:pass(?:words?|wd|phrase|code)|(?<![a-z])(?:pwd?|psk)|(?<=db )pass|passwort|kennwort|mot de passe|contraseña"
    r"|secret|(?:secret|private|access|api|account|client|license) ?key"
    r"|(?:access|auth|api|refresh|session|bearer|oauth|bot) ?token)(?: hash| data| base)?$"
)
_LONG_SECRET_NAME = re.compile(r"(?:token|auth)$")  # words with other meanings, which count only with a long value
_SHORTEST_TOKEN = 16
_NO_VALUE = re.compile(
    r"[\W_x]*|[<\[(].*[>\])]|\$\{.*\}|\$[A-Z_]+|\{\{.*\}\}|(?:your|my|example)[\W_].*|(?:https?://|~?/|\./).*"
    r"|yes|no|y|n|true|false|none|null|n/?a|required|optional|string|str|text|redacted|hidden|unknown|set|changeme",
    re.IGNORECASE,
)
_SETTING = re.compile(r"""(?:export |- )?["']?([^\s=:"'][^=:"']{0,59}?)["']?\s*[=:]\s*["']?(.*?)["']?[,;]?""")
_STRUCTURE = re.compile(r"\[.*\]|[\W_]*|[#;].*")
# netrc, an address with a password, pgpass, htpasswd or shadow, and XML
_LOGIN = re.compile(
    r"(?:machine \S+ |default )?(?:login \S+ )?password \S+(?: login \S+)?"
    r"|(?:.{0,60}[=:] ?[\"']?)?[a-z][\w+]*://[^\s:/@]*:[^\s/@<${]+@\S+"
    r"|[^\s:]+:(?:\d+|\*):[^\s:]+:[^\s:]*[^\s:\d][^\s:]*:\S+"
    r"|[\w.@-]+:(?:\$\w+\$|\{SHA\})\S+|<password>[^<$]+</password>"
)
_LOGIN_PART = re.compile(r"(?:machine|login|account) \S+(?: login \S+)?|default|<.*>")
_NAMED_FOR_SECRETS = re.compile(r"(?:my |wifi )?(?:passwords?|passwd|credentials|creds|secrets?|logins?)")
_LONGEST_NAME = 200
_LONGEST_LINE = 10_000
_LONGEST_SETTINGS = 1_000_000  # characters
_WORDS_IN_A_VALUE = 3


def secret_in(title: str, text: str, rows: Iterable[Cells]) -> str | None:
    """What kind of secret a document holds, such as "a private key"; None for an ordinary one."""
    if _PRIVATE_KEY.search(text):
        return "a private key"
    if _ACCESS_TOKEN.search(text):
        return "an access token"
    if _has_secret_column(rows) or _has_secret_column(_as_one_column(text)):
        return "passwords or keys"
    return "credentials" if len(text) <= _LONGEST_SETTINGS and _is_credentials(title, text) else None


def _plain(name: str) -> str:
    return " ".join(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().split())


def _is_value(value: str) -> bool:
    """Whether it could be a secret itself, and is no description, placeholder or yes or no."""
    return len(value.split()) == 1 and not _NO_VALUE.fullmatch(value.strip("`"))


def _is_secret(name: str, value: str) -> bool:
    if _SECRET_NAME.search(plain := _plain(name)):
        return _is_value(value) or (plain.endswith("passphrase") and len(value.split()) > 1)
    return bool(_LONG_SECRET_NAME.search(plain)) and len(value) >= _SHORTEST_TOKEN and _is_value(value)


def _has_secret_column(rows: Iterable[Cells]) -> bool:
    """Whether half of some column's cells are secrets. In a table of settings, a row's key names its one value."""
    is_suspect: dict[str, bool] = {}
    cells, secrets = Counter[str](), Counter[str]()
    for row in rows:
        if len(row) == 2 and row[1][0].lower() == "value" and _is_secret(row[0][1], row[1][1]):
            return True
        for column, value in row:
            if column not in is_suspect:
                is_suspect[column] = _is_secret(column, "a" * _SHORTEST_TOKEN)
            if is_suspect[column]:
                cells[column] += 1
                secrets[column] += _is_secret(column, value)
    return any(2 * secrets[column] >= count for column, count in cells.items())


def _as_one_column(text: str) -> Iterator[Cells]:
    """The text's lines as rows, since a table of one column, or a JSON object of one key, is stored as plain lines."""
    header, _, rest = text.partition("\n")
    if len(header) <= _LONGEST_NAME and _is_secret(header, "a" * _SHORTEST_TOKEN) and not header.startswith("#"):
        yield from (((header, line),) for line in rest.splitlines() if line.strip())


def _is_credentials(title: str, text: str) -> bool:
    """Whether the text is mostly settings, one of which is a secret. Prose that quotes such a setting is not."""
    lines = [line for raw in text.splitlines() if not _STRUCTURE.fullmatch(line := raw.strip()[:_LONGEST_LINE])]
    is_named_so = bool(_NAMED_FOR_SECRETS.fullmatch(_plain(title)))
    settings, has_secret = 0, False
    for line in lines:
        if _LOGIN.fullmatch(line):
            settings, has_secret = settings + 1, True
        elif (found := _SETTING.fullmatch(line)) and len(found[2].split()) <= _WORDS_IN_A_VALUE:
            settings += 1
            has_secret |= _is_secret(found[1], found[2]) or (is_named_so and _is_value(found[2]))
        elif _LOGIN_PART.fullmatch(line):
            settings += 1
        elif is_named_so and len(line.split()) <= _WORDS_IN_A_VALUE and re.search(r"[^\W\d]\d|\d[^\W\d]", line):
            settings, has_secret = settings + 1, True
    return has_secret and 2 * settings >= len(lines)
