"""Each edit in a line of words."""

from collections.abc import Sequence

from facthop.records import Edit, Fact


def summary_of(edit: Edit, retracted: Fact | None, old_values: Sequence[str]) -> str:
    """The edit in words. `retracted` is the fact that the edit names by its id, if the base still knows its words."""
    gone = _statement(retracted) if retracted else "a fact whose words the base does not hold"
    new = f"({edit.subject} → {edit.relation} → {edit.value})"
    match edit.action:
        case "set" if edit.fact_id:
            return f"replaced {gone} with {new}"
        case "set" if old_values:
            return f"changed {edit.subject} → {edit.relation} from {' and '.join(old_values)} to {edit.value}"
        case "set":
            return f"added {new}"
        case "retract":
            return f"retracted {gone}"
        case "answer" if edit.value:
            return f"answered “{edit.subject}” with {edit.value}"
        case "answer":
            return f"marked {edit.replaces} as a wrong answer to “{edit.subject}”"
        case "merge":
            return f"merged {edit.subject} and {edit.value}"
    if edit.documents:
        return f"split off the {edit.subject} of {', '.join(edit.documents)} as {edit.value}"
    return f"split {edit.subject} from {edit.value}"


def _statement(fact: Fact) -> str:
    return f"({fact.subject} → {fact.relation} → {fact.value})"
