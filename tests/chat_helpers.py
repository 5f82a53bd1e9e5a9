"""Stand-ins for a chat model as the policy. Each sees only the prompt, through the real client."""

import json
import re

NAME = r"[A-Z]\w+(?: [A-Z]\w+)*(?: plant| \(singer\))?"
RELATIONS = {
    "birthplace": "born in|birthplace",
    "founder": "founded by|founder",
    "boss": "reports to|boss",
    "actor": "actor|cast member",
    "author": "written by|author",
    "base": "based in|headquartered in|headquarters",
    "home": "lives in|residence",
    "singer": "sung by|singer",
}
SENTENCES = [
    rf"^(?P<s>{NAME}) was (?P<r>born) (?:on [\w ]+? )?in (?P<v>{NAME})",
    rf"^(?:It|(?P<s>{NAME}|The spring solo)) (?:was|is) (?P<r>\w+ by|headquartered in) (?P<v>{NAME})",
    rf"^(?:She|(?P<s>{NAME})) .*?(?P<r>lives in) (?P<v>{NAME})",
]
QUESTIONS = {
    r"Where was the founder of (.+) born": "founder birthplace",
    r"Where was the author of (.+) born": "author birthplace",
    r"What is the town of the person who sang (.+)": "singer town",
    r"(?:Where|In which city) was (.+) born": "birthplace",
    r"Who was born in (.+)": "~birthplace",
    r"Which publisher was founded by (.+)": "~founder",
    r"Who does (.+) report to": "boss",
    r"Who reports to (.+)": "~boss",
    r"Where does (.+) live": "home",
    r"Who acted in (.+)": "actor",
    r"Who directed (.+)": "director",
    r"Who manages (.+)": "manager",
    r"Where is (.+) headquartered": "base",
    r"What is the (\w+) of (.+)": None,
}


def call(tool, thought="", **arguments):
    """A reply without native tool calls."""
    return json.dumps({"thought": thought, "action": {"tool": tool, **arguments}})


def lines_of(message):
    """The text of each line of evidence in a prompt, by its number."""
    groups = json.loads(message)["evidence"]
    return {int(number): text for group in groups for number, text in group.get("lines", {}).items()}


def numbers_of(message, *quotes):
    lines = lines_of(message)
    return [next((number for number, text in lines.items() if quote in text), 999) for quote in quotes]


def answering(answer, *quotes):
    """Gives this answer, and cites the lines that hold the quotes."""
    answers = answer if isinstance(answer, list) else [answer] * bool(answer)
    return lambda message: call("answer", answers=answers, lines=numbers_of(message, *quotes))


def in_turn(*replies):
    """Each is a reply, or a function of the prompt. The last is repeated."""
    waiting = list(replies)

    def respond(message):
        reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return reply(message) if callable(reply) else reply

    return respond


def _statements(group, text):
    if group["section"] == "facts":
        return re.findall(r"^(.+?), (.+?): (.+)\.$", text)
    if len(cells := re.findall(r"(?:^|; )([\w ]+): ([^;]+)", text)) > 1:
        return [(cells[0][1], column, value) for column, value in cells[1:]]
    topic = group["section"].split(" / ")[0].replace("-", " ")
    found = filter(None, (re.search(pattern, text) for pattern in SENTENCES))
    return [(m["s"] or topic, "born in" if m["r"] == "born" else m["r"], m["v"]) for m in found]


def reading_literally(message):
    """Follows the question's hops through the lines that it is shown, and knows nothing of edits."""
    asked = json.loads(message)
    groups = [group for group in asked["evidence"] if "lines" in group]
    stated = [
        (s, r.lower(), v, int(number), group.get("document"))
        for group in groups
        for number, text in group["lines"].items()
        for s, r, v in _statements(group, text)
        if v != "[retracted]"
    ]
    merged = [text.lower().split(" = ") for text in lines_of(message).values() if " = " in text]
    match, path = next(
        (m, path) for form, path in QUESTIONS.items() if (m := re.fullmatch(form, asked["question"][:-1]))
    )
    entity, hops = match.groups()[-1], []
    for relation in (path or match[1]).split():
        is_back, wordings = relation[0] == "~", RELATIONS.get(relation.lstrip("~"), relation.lstrip("~"))
        names = {entity.lower()}.union(*(group for group in merged if entity.lower() in group))
        found = {}
        for s, r, v, number, document in stated:
            if re.fullmatch(wordings, r) and (v if is_back else s).lower() in names:
                hop = {"subject": s, "relation": r, "value": v, "line": number}
                found.setdefault((s if is_back else v).title(), (s if is_back else v, hop, document))
        if not found:
            wanted = relation.lstrip("~")
            tried = any(f"lookup: {entity}, {wanted}" in done for done in asked["done"])
            if asked["rounds_left"] and not tried:
                notes = " ".join(f"[{hop['line']}]" for hop in hops)
                return call("lookup", notes, entity=entity, relation=wanted)
            return call("answer", answers=[], lines=[])
        first, *others = found.values()
        entity, hops = first[0], [*hops, first[1]]
    rivals = [other for other in others if not is_back and first[2] and other[2] not in (None, first[2])]
    members = [first, *(other for other in others if other not in rivals)]
    hops += [other[1] for other in others]
    return call(
        "answer",
        answers=[name.title() if name.islower() else name for name, _, _ in members],
        lines=[hop["line"] for hop in hops if hop not in [rival[1] for rival in rivals]],
        hops=hops,
        disputed=[rival[1]["line"] for rival in rivals],
    )
