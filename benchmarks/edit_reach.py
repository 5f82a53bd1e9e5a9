"""Whether an edit leaves unrelated answers alone: python benchmarks/edit_reach.py

Each of 50 edits is made on the examples' base, and undone. A question is unrelated to an edit if none of its hops is
the fact that the edit names.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from facthop import EditReport, KnowledgeBase

EXAMPLES = Path(__file__).parents[1] / "examples" / "orla-press"
# The question that asks for each fact, its subject and relation, and a new value.
FACTS = {
    "founder": ("Who founded Orla Press?", "Orla Press", "founder", "Owen Pike"),
    "director": ("Who is the managing director of Orla Press?", "Orla Press", "managing director", "Lena Okoro"),
    "staff": ("How many people does Orla Press employ?", "Orla Press", "employs", "20"),
    "office": ("Where is the office of Orla Press?", "Orla Press", "office", "Leeds"),
    "ida born": ("Where was Ida Moss born?", "Ida Moss", "born in", "York"),
    "ida home": ("Where does Ida Moss live?", "Ida Moss", "lives in", "Cardiff"),
    "ida school": ("Where did Ida Moss study?", "Ida Moss", "studied at", "Durham University"),
    "tom born": ("Where was Tom Reyl born?", "Tom Reyl", "birthplace", "Whitby"),
    "tom plays": ("Which instrument does Tom Reyl play?", "Tom Reyl", "instrument", "oboe"),
    "priya boss": ("Who does Priya Anand report to?", "Priya Anand", "boss", "Lena Okoro"),
    "jonas phone": ("What is the extension of Jonas Weir?", "Jonas Weir", "extension", "204"),
    "calder town": ("Where is Calder Print Works based?", "Calder Print Works", "based in", "Ludlow"),
    "calder contact": ("Who is our contact at Calder Print Works?", "Calder Print Works", "contact", "Hugh Danby"),
    "fellside owner": ("Who owns Fellside Freight?", "Fellside Freight", "owner", "Tom Reyl"),
    "salt author": ("Who wrote The Salt Roads?", "The Salt Roads", "author", "Ida Moss"),
}
CHAINS = {
    "Where was the founder of Orla Press born?": {"founder", "ida born"},
    "Where was the managing director of Orla Press born?": {"director", "tom born"},
    "When was Orla Press founded?": set(),
    "When was Ida Moss born?": set(),
    "Is Fellside Freight owned by Hugh Danby?": {"fellside owner"},
}
# Corrections of hops that were misread, and facts that no document has.
STRAY = [
    ("Orla Press", "sales manager", "Lena Okoro", "Tom Reyl"),
    ("Orla Press", "landlord", "Hugh Danby", "Ida Moss"),
    ("Ida Moss", "married in", "Hull", "Whitby"),
    ("Calder Print Works", "phone", "01632 960111", None),
    ("Hebden Bridge", "population", "4,500", None),
]


def edits(kb: KnowledgeBase) -> Iterator[tuple[str, Callable[[], EditReport]]]:
    for name, (question, subject, relation, value) in FACTS.items():
        answer = kb.ask(question)
        yield name, partial(kb.set, subject, relation, value)
        yield name, partial(kb.set, subject, relation, value, replaces=answer.answer)
        facts = [step.fact for step in answer.steps if step.fact]
        yield name, partial(kb.retract, facts[-1].id) if facts else partial(kb.correct, question, value)
    for subject, relation, value, old in STRAY:
        yield "", partial(kb.set, subject, relation, value, replaces=old)


def main(kb: KnowledgeBase) -> None:
    kb.add(EXAMPLES)
    hops = {question: {name} for name, (question, *_) in FACTS.items()} | CHAINS
    before = {question: kb.ask(question).answers for question in hops}
    made = harmless = followed = asked = 0
    for name, edit in edits(kb):
        summary, unrelated = edit().edit.summary, [question for question in hops if name not in hops[question]]
        changed = {q: now for q in unrelated if (now := kb.ask(q).answers) != before[q]}
        for question, now in changed.items():
            print(f"{summary}: {question} {before[question]} became {now}", flush=True)
        if name:
            question, *_, value = FACTS[name]
            now = kb.ask(question).answers
            is_followed = now != before[question] if summary.startswith("retracted") else now == (value,)
            followed += is_followed
            if not is_followed:
                print(f"{summary}: {question} gives {now}", flush=True)
        made, harmless, asked = made + 1, harmless + (not changed), asked + len(unrelated)
        kb.undo()
    print(f"{harmless} of {made} edits changed no unrelated answer, of {asked} asked")
    print(f"{followed} of {3 * len(FACTS)} changed their own; {sum(map(bool, before.values()))} of {len(hops)} had one")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "base.db")) as base:
        main(base)
