"""The sources that the answerer's recipe may mix."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from facthop.train.builtin import public_sets
from facthop.train.builtin.answerer import contrasts, reading, roles, rules, short_examples
from facthop.train.builtin.cases import Case, hotpotqa_case, musique_case, two_wiki_case, written_cases
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources


def answerer_examples(material: ExampleSources, workplace: Path) -> list[Pair]:
    """The recipe's mix of prompts and outputs.

    `corpus` and `corpus-hops` are searched as a user's base would be, and the other real documents by keywords.
    """
    sources: dict[str, Callable[[ExampleSources], Iterable[Pair]]] = {
        "corpus": partial(reading.corpus_questions, workplace),
        "corpus-hops": partial(reading.corpus_hops, workplace),
        "corpus-one-hop": partial(contrasts.questions_of, ("single", "unanswerable", "list", "count")),
        "corpus-many-hops": partial(contrasts.questions_of, ("bridge", "chain", "comparison", "latest")),
        "corpus-verdicts": partial(contrasts.questions_of, ("yesno",)),
        "contrasts": contrasts.name_contrasts,
        "explanations": reading.explanations,
        "notes": short_examples.notes,
        "statements": short_examples.statements,
        "roles": roles.role_notes,
        "same": short_examples.same_values,
        "follow-ups": short_examples.follow_ups,
        "canard": short_examples.canard,
        "boolq": rules.boolq,
        "sharc": rules.sharc,
        "contractnli": rules.contract_nli,
    }
    for name, cases in _CASES.items():
        sources[name] = partial(_from_cases, reading.whole_questions, cases)
        sources[f"{name}-hops"] = partial(_from_cases, reading.hops, cases)
    return material.mix(sources)


def _from_cases(
    examples: Callable[[list[Case], ExampleSources], Iterable[Pair]],
    cases: Callable[[ExampleSources], list[Case]],
    material: ExampleSources,
) -> Iterable[Pair]:
    return examples(cases(material), material)


def _hotpotqa(material: ExampleSources) -> list[Case]:
    plans = public_sets.labelled_plans(material)
    return [hotpotqa_case(row, plans) for row in public_sets.hotpotqa(material)]


def _musique(material: ExampleSources) -> list[Case]:
    plans, wordings = public_sets.labelled_plans(material), material.wordings()
    return [musique_case(row, plans, wordings) for row in public_sets.musique(material)]


def _two_wiki(material: ExampleSources) -> list[Case]:
    wordings = material.wordings()
    return [two_wiki_case(row, material, wordings) for row in public_sets.two_wiki(material)]


_CASES: dict[str, Callable[[ExampleSources], list[Case]]] = {
    "written": lambda material: list(written_cases(material)),
    "hotpotqa": _hotpotqa,
    "musique": _musique,
    "2wiki": _two_wiki,
}
