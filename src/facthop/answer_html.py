"""An answer as HTML that needs no script or other file, for a notebook or to send to someone."""

from html import escape
from typing import Any

from facthop.text.words import locate

MAX_STEPS = 20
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
.facthop .program li{margin:0}.facthop table{display:block;overflow-x:auto;border-collapse:collapse;margin:1em 0}
.facthop th,.facthop td{padding:.2em .7em;border-bottom:1px solid #8884;text-align:left;overflow-wrap:normal}
.facthop mark{background:#f4c43055;color:inherit}
</style>"""
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="color-scheme" content="light dark"><title>{}</title></head>
<body style="max-width:46rem;margin:2.5rem auto;padding:0 1rem">{}</body></html>
"""
PAGE_OPENING = _PAGE.partition("{}")[0].encode()
"""The first bytes of our pages, by which one is told from any other file."""


def as_page(answer: dict[str, Any]) -> str:
    return _PAGE.format(escape(answer["question"]), as_html(answer, len(answer["steps"])))


def as_html(answer: dict[str, Any], limit: int = MAX_STEPS) -> str:
    """The answer as a fragment, with up to `limit` steps. `answer` is as `Answer.to_dict` gives it."""
    steps, conflicts, replaced = answer["steps"], answer["conflicts"], answer.get("replaced", [])
    computation = answer.get("computation")
    is_prose = any(len(member) > _LONGEST_HEADLINE for member in answer["answers"])
    parts = [
        _paragraph(answer["question"]),
        _paragraph("; ".join(answer["answers"]) or "unknown", "prose" if is_prose else "answer"),
        _paragraph(f"confidence {answer['confidence']:.2f}" if answer["answers"] else "", "quiet"),
        _computation(computation, steps, limit) if computation else _steps(steps[:limit]),
        _paragraph(f"… and {len(steps) - limit} more steps" if steps[limit:] and not computation else "", "quiet"),
        _paragraph(answer["note"] or ""),
        _paragraph("Another document disagrees:" if conflicts else ""),
        _steps(conflicts),
        _paragraph("This replaced:" if replaced else ""),
        _steps(replaced),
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


def _computation(computation: dict[str, Any], steps: list[dict[str, Any]], limit: int) -> str:
    sentences = "".join(f"<li>{escape(sentence)}</li>" for sentence in computation["sentences"])
    result = _grid(grid, grid["count"]) if (grid := computation["result"]) else ""
    rows = "".join(_grid(grid, max(limit, MAX_STEPS)) for grid in computation["tables"])
    return f'{result}<ol class="program">{sentences}</ol>{rows}' + _paragraph(
        "; ".join(dict.fromkeys(map(place_of, steps))), "quiet"
    )


def _grid(grid: dict[str, Any], limit: int) -> str:
    def cell(place: int, text: str) -> str:
        return f"<td><mark>{escape(text)}</mark></td>" if place in grid["used"] else f"<td>{escape(text)}</td>"

    head = "".join(f"<th>{escape(name)}</th>" for name in grid["columns"])
    rows = [f"<tr>{''.join(cell(*pair) for pair in enumerate(row))}</tr>" for row in grid["rows"][:limit]]
    rest = _paragraph(f"… and {grid['count'] - len(rows):,} more rows" if grid["count"] > len(rows) else "", "quiet")
    return f"<table><tr>{head}</tr>{''.join(rows)}</table>{rest}"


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
