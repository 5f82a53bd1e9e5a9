"""Equations as one line of text, such as (a+b)/2 or x^2."""

import re
from xml.etree.ElementTree import Element

from facthop.formats.documents.xml_parts import attribute


def _term(text: str) -> str:
    return text if re.fullmatch(r"\d+(?:\.\d+)?|[^\W\d]+|\([^()]*\)|.?", text) else f"({text})"


def _scripted(base: str, lower: str, upper: str) -> str:
    return base + f"_{_term(lower)}" * bool(lower) + f"^{_term(upper)}" * bool(upper)


def _fraction(above: str, below: str) -> str:
    return f"{_term(above)}/{_term(below)}"


def _root(radicand: str, degree: str) -> str:
    return f"{_term(radicand)}^(1/{_term(degree)})" if degree else f"√{_term(radicand)}"


def _in_a_row(parts: list[str]) -> str:
    """The parts as one text. A fraction that is followed by a factor gets brackets, or the factor would join its
    denominator."""
    text = ""
    for part, following in zip(parts, [*parts[1:], ""], strict=False):
        is_open = bool(re.search(r"[/^_][\w.]+$", part))
        if "/" in part[1:] and is_open and (following[:1].isalnum() or text[-1:].isalnum()):
            part = f"({part})"
        text += part + " " * (is_open and part[-1] != ")" and following[:1].isalnum())
    return text


def office_math(element: Element) -> str:
    """An element of Word's and PowerPoint's equation markup."""

    def part(name: str) -> str:
        return _in_a_row([office_math(found) for found in element.findall(name)])

    def sign(name: str, usual: str) -> str:
        path = f"{element.tag}Pr/{name}"
        return usual if element.find(path) is None else attribute(element, path)

    match element.tag:
        case "t":
            return element.text or ""
        case "f":
            return _fraction(part("num"), part("den"))
        case "sSup" | "sSub" | "sSubSup":
            return _scripted(_term(part("e")), part("sub"), part("sup"))
        case "sPre":
            return f"{_scripted('', part('sub'), part('sup'))} {part('e')}"
        case "rad":
            return _root(part("e"), part("deg"))
        case "d":
            inner = sign("sepChr", "|").join(map(office_math, element.findall("e")))
            return sign("begChr", "(") + inner + sign("endChr", ")")
        case "nary":
            return f"{_scripted(sign('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "limLow" | "limUpp":
            return _scripted(part("e"), *((part("lim"), "") if element.tag == "limLow" else ("", part("lim"))))
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m" | "eqArr" | "mr" | "oMathPara":
            return (", " if element.tag == "mr" else "; ").join(filter(None, map(office_math, element)))
        case "del":
            return ""
    return _in_a_row([text for child in element if (text := office_math(child))])


def mathml(element: Element) -> str:
    """An element of MathML, as web pages and OpenDocument have it."""
    if element.tag.startswith("annotation") or element.tag == "mphantom":
        return ""
    if not len(element):
        return re.sub("[\u2061-\u2064]", "", element.text or "").strip("\n\t")
    parts = list(map(mathml, element))
    first, second, third = [*parts, "", ""][:3]
    match element.tag:
        case "mfrac":
            return _fraction(first, second)
        case "msup" | "mover":
            return _scripted(_term(first), "", second)
        case "msub" | "msubsup" | "munder" | "munderover":
            return _scripted(_term(first), second, third)
        case "msqrt":
            return _root(_in_a_row(parts), "")
        case "mroot":
            return _root(first, second)
        case "mfenced":
            return element.get("open", "(") + ",".join(parts) + element.get("close", ")")
        case "mtable" | "mtr":
            return (", " if element.tag == "mtr" else "; ").join(parts)
    return _in_a_row([part for part in parts if part])
