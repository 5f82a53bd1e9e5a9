"""Decides which of the sentences that hold an edit's old value state the fact that it corrects."""

import re
from dataclasses import replace

from facthop.edits.correction import Correction
from facthop.edits.log import EditLog
from facthop.ingest.fact_verification import odds_of
from facthop.ingest.names import names_in
from facthop.ingest.passage_views import LONGEST_HEADER
from facthop.models.registry import Models
from facthop.records import Edit, Passage, Source
from facthop.store.store import Store
from facthop.text.words import Span, contains, find_all, flatten, sentences, terms

STATED = 1.0
"""The checker's least log-odds for a sentence that the user says is wrong. Extraction, with no such hint, asks more."""

_STATED_IN_ITS_WORDS = -2.0
_MAX_WEIGHED = 500  # distinct sentences; the rest are decided by their words
_NEXT_WORD = re.compile(r" (\w)")


def judged(edit: Edit, corrections: list[Correction], models: Models, *, force: bool = False) -> Edit:
    """The edit with a verdict on each sentence that has none. With `force`, it overrides them all."""
    verdicts: dict[str, bool] = {}
    for correction in corrections:
        for source, passage in correction.mentions.items():
            digest = correction.digest(source)
            if digest not in verdicts and digest not in correction.verdicts:
                if force:
                    verdicts[digest] = True
                elif not _is_about_subject(correction, source, passage, models):
                    verdicts[digest] = False
                elif len(verdicts) < _MAX_WEIGHED:
                    verdicts[digest] = _states_relation(correction, source, passage, models)
    return replace(
        edit,
        matched_sentences=(*edit.matched_sentences, *(digest for digest, is_met in verdicts.items() if is_met)),
        spared_sentences=(*edit.spared_sentences, *(digest for digest, is_met in verdicts.items() if not is_met)),
    )


def judge_new_sentences(store: Store, log: EditLog, models: Models) -> None:
    """Bring the edits up to date with the documents, their facts and their names."""
    if not (log.corrections and store.documents.has_prose()):
        return
    with store.database.transaction(writing=False):
        changed = {edit: judged(edit, log.made_by(edit), models) for edit in log.edits if log.made_by(edit)}
    if changed := {old: new for old, new in changed.items() if new != old}:
        with store.database.transaction():
            for edit in changed.keys() & set(store.edits.all()):  # another program may have changed some
                store.edits.update(changed[edit])


def _states_relation(correction: Correction, source: Source, passage: Passage, models: Models) -> bool:
    """Whether the sentence states the fact by itself, without those before it."""
    sentence, header = flatten(source.quote)[0], passage.header[:LONGEST_HEADER]
    name = next((n for n in correction.spellings if contains(f"{header} {passage.text}", n)), correction.subject)
    text = f"{header}: {sentence}" if contains(f"{header} {sentence}", name) else f"{header}: {name}. {sentence}"
    for old in (value for value in correction.old_values if find_all(source.quote, value)):
        for relation in correction.relations:
            least = _STATED_IN_ITS_WORDS if terms(relation) and terms(relation) <= terms(sentence) else STATED
            if odds_of(models, text, name, relation, old) >= least:
                return True
    return False


def _is_about_subject(correction: Correction, source: Source, passage: Passage, models: Models) -> bool:
    """False if the nearest words that name the subject do so only as part of another name, as "Wrackham Hall" does."""
    before = passage.text[: source.start - passage.start]
    earlier = (before[start:end] for start, end in reversed(sentences(before)))
    for part in (source.quote, *earlier, *reversed(passage.section)):
        text = flatten(part)[0]
        if spans := [span for name in correction.names for span in find_all(text, name)]:
            return any(_is_whole_name(text, span, models) for span in spans)
    return True


def _is_whole_name(text: str, span: Span, models: Models) -> bool:
    """A name of several words may have a title before it, and a suffix such as "Ltd" if the answerer finds it one."""
    first, last = next(((a, b) for a, b in names_in(text) if a <= span[0] and span[1] <= b), span)
    name, following = text[slice(*span)], _NEXT_WORD.match(text, span[1], last)
    goes_on = bool(following and following[1].isupper())
    if " " in name:
        return not goes_on or bool(models.are_same(name, text[span[0] : last]))
    preceding = text[first : span[0]].split()
    return not goes_on and not (first and preceding and preceding[-1][0].isupper())
