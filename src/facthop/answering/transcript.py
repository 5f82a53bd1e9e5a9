"""Turns a finished run of the loop into an answer: its steps, its trace and its saved actions."""

from facthop.answering.actions import Action, Browse, Compute, Conclude, Hop, Lookup, Open, Query, Search, to_dict
from facthop.answering.evidence import Evidence, Result
from facthop.answering.state import Observation, State
from facthop.edits.overlay import LONGEST_VALUE, Line, subjects_of
from facthop.ingest.grounding import row_facts
from facthop.records import Answer, Fact, ReadFact, Step
from facthop.text.words import contains, key, words


def answer_from(state: State, conclusion: Conclude, reasoner: str) -> Answer:
    evidence, members = state.evidence, conclusion.answers
    cited = cited_lines(conclusion, evidence)
    results = [line for number in cited if isinstance(line := evidence[number], Result)]
    run = next((result.run for result in reversed(results) if result.run), None)
    disputed = [
        number for number in conclusion.disputed if number in evidence and _disputes(number, conclusion, evidence)
    ]
    nodes = dict(zip(run.answers, run.nodes, strict=True)) if run else {}
    return Answer(
        state.question,
        members,
        min(max(conclusion.confidence, 0.0), 1.0) if members else 0.0,
        conclusion.reasoner or reasoner,
        0.0,
        tuple(dict.fromkeys(step for number in cited for step in _steps(number, conclusion, evidence))),
        conclusion.note,
        (
            *(step for result in results for step in result.conflicts),
            *(step for number in disputed for step in _steps(number, conclusion, evidence)),
        ),
        run.program if run else (),
        run.nodes if run and run.answers == members else tuple(nodes[m] for m in members if m in nodes),
        run.topics if run else (),
        "\n".join(f"{written(seen.action)} → {_outcome(seen, evidence)}" for seen in state.observations),
        actions=tuple(to_dict(seen.action) for seen in state.observations),
        computation=run.computation if run else None,
        replaced=tuple(step for result in results for step in result.replaced),
    )


def cited_lines(conclusion: Conclude, evidence: Evidence) -> list[int]:
    of_hops = (hop.line for hop in conclusion.hops if hop.line not in conclusion.disputed)
    numbers = dict.fromkeys([*conclusion.lines, *of_hops])
    return [number for number in numbers if number in evidence]


def _disputes(number: int, conclusion: Conclude, evidence: Evidence) -> bool:
    """Whether the line can dispute the answer.

    The line must lack the answer, and stand in another document than those that give it.
    """
    giving = [
        n for n in cited_lines(conclusion, evidence) if any(contains(evidence[n].text, a) for a in conclusion.answers)
    ]
    own, theirs = (
        {step.source and step.source.document for step in evidence.steps_of(ns)} for ns in ([number], giving)
    )
    return not own & theirs and not any(contains(evidence[number].text, answer) for answer in conclusion.answers)


def _steps(number: int, conclusion: Conclude, evidence: Evidence) -> list[Step]:
    line, hops = evidence[number], [hop for hop in conclusion.hops if hop.line == number]
    steps = line.steps_for(*(hop.value for hop in hops), *conclusion.answers)
    if isinstance(line, Result) or line.step.fact or line.step not in steps:
        return steps
    facts = [fact for hop in hops if (fact := _stated(hop, line, evidence))]
    return [*(Step(fact, line.step.source) for fact in facts), *steps[1:]] if facts else steps


def _stated(hop: Hop, line: Line, evidence: Evidence) -> Fact | None:
    """The hop as a fact, if its quote holds the value. Its subject is one by which a retraction finds the line."""
    passage, source = evidence.group_of(hop.line).passage, line.step.source
    if not (passage and source):
        return None
    if passage.cells:
        holding = [fact for fact in row_facts(passage) if contains(fact.value, hop.value)]
        return min(holding, key=lambda fact: (key(fact.relation) != key(hop.relation), len(fact.value)), default=None)
    if not (contains(source.quote, hop.value) and key(hop.relation)) or len(words(hop.value)) > LONGEST_VALUE:
        return None
    subjects = [name for name in subjects_of(passage, line.text) if key(name) != key(hop.value)]
    named = [name for name in subjects if contains(hop.subject, name) or contains(name, hop.subject)]
    subject = min(named, key=lambda name: key(name) != key(hop.subject), default=passage.topic)
    return ReadFact(subject, hop.relation.lower(), hop.value, "text", sources=(source,))


def written(action: Action) -> str:
    """An action in a line of words."""
    match action:
        case Search(query):
            return f"search: {query}"
        case Open(line):
            return f"open line {line}"
        case Browse(document, heading):
            return f"read: {' / '.join(filter(None, (document, heading))) or 'the main documents'}"
        case Lookup(entity, relation, question):
            return question or f"lookup: {entity}, {relation}"
        case Query(program, question):
            return f"query: {'; '.join(program.splitlines()) or question}"
        case Compute(operation, values):
            return f"{operation}({'; '.join(values)})"
        case Conclude(answers, lines):
            return f"answer: {'; '.join(answers).partition(chr(10))[0] or 'unknown'} {list(lines)}"
    return "malformed action"


def _outcome(seen: Observation, evidence: Evidence) -> str:
    if isinstance(seen.action, Conclude):
        return f"refused. {seen.note}" if seen.note else "accepted"
    first = evidence[seen.groups[0].numbers[0]] if seen.groups else None
    if isinstance(first, Result) and first.values:
        return "; ".join(first.values[:10])
    places = [group.passage.document if group.passage else group.header for group in seen.groups]
    return "; ".join(dict.fromkeys(places)) or seen.note.partition("\n")[0] or "unknown"
