"""An answer as HTML that needs no script or other file, for a notebook or to send to someone."""

from html import escape
from typing import Any

from facthop.text import locate

MOST_STEPS = 20
ORIGINS = {"edit": "your edit", "import": "imported"}

_LONGEST_HEADLINE = 80  # characters

# Every colour derives from the text's own, so that it suits any notebook's theme.
_STYLE = """<style>
.facthop{font:16px/1.5 system-ui,sans-serif;max-width:46rem;overflow-wrap:anywhere}
.facthop p{margin:.3em 0}.facthop .quiet{opacity:.75;font-size:.875em}
.facthop .answer{font-size:1.8em;font-weight:650;line-height:1.2}.facthop .prose{white-space:pre-line}
.facthop ol{margin:1em 0;padding-left:1.5em}.facthop li{margin:0 0 1em}
.facthop .node{display:inline-block;padding:.1em .7em;margin:.1em 0;border:1px solid #8888;border-radius:1em}
.facthop blockquote{margin:.4em 0;padding:0 .8em;border-left:3px solid #2a9d8f}
.facthop mark{background:#f4c43055;color:inherit}
</style>"""
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="color-scheme" content="light dark"><title>{}</title></head>
<body style="max-width:46rem;margin:2.5rem auto;padding:0 1rem">{}</body></html>
"""
PAGE_OPENING = _PAGE.partition("{}")[0].encode()
"""By this, a page of ours can be told from another."""


def as_page(answer: dict[str, Any]) -> str:
    return _PAGE.format(escape(answer["question"]), as_html(answer, len(answer["steps"])))


def as_html(answer: dict[str, Any], most: int = MOST_STEPS) -> str:
    """`answer` is as `Answer.to_dict` gives it."""
    steps, conflicts = answer["steps"], answer["conflicts"]
    is_prose = any(len(member) > _LONGEST_HEADLINE for member in answer["answers"])
    parts = [
        _paragraph(answer["question"]),
        _paragraph("; ".join(answer["answers"]) or "unknown", "prose" if is_prose else "answer"),
        _paragraph(f"confidence {answer['confidence']:.2f}" if answer["answers"] else "", "quiet"),
        _steps(steps[:most]),
        _paragraph(f"… and {len(steps) - most} more steps" if steps[most:] else "", "quiet"),
        _paragraph(answer["note"] or ""),
        _paragraph("Another document disagrees:" if conflicts else ""),
        _steps(conflicts),
    ]
    # Notebooks would take the text between two dollar signs for a formula.
    return f'{_STYLE}<div class="facthop mathjax_ignore tex2jax_ignore">{"".join(parts)}</div>'


def with_state(relation: str, state: str) -> str:
    return relation if state == "asserted" else f"{relation} ({state})"


def place_of(step: dict[str, Any]) -> str:
    if not (source := step["source"]):
        return ORIGINS[step["fact"]["origin"]]
    return str(source["document"]) + (f", page {source['page']}" if source["page"] else "")


def _paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def _steps(steps: list[dict[str, Any]]) -> str:
    return f"<ol>{''.join(f'<li>{_step(step)}</li>' for step in steps)}</ol>" if steps else ""


def _step(step: dict[str, Any]) -> str:
    fact, source, shown = step["fact"], step["source"], ""
    if fact:
        subject, value = (f'<span class="node">{escape(fact[end])}</span>' for end in ("subject", "value"))
        shown = f"<p>{subject} → {escape(with_state(fact['relation'], fact['state']))} → {value}</p>"
    if source:
        quote = source["quote"]
        start, end = next(iter(locate(quote, fact["value"]) if fact else ()), (0, 0))
        marked = f"<mark>{escape(quote[start:end])}</mark>" if end else ""
        shown += f"<blockquote>{escape(quote[:start])}{marked}{escape(quote[end:])}</blockquote>"
    return shown + _paragraph(place_of(step), "quiet")
