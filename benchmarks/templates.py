"""Hits@1 on the templates that one-shot tuning saw, and on the fifth that it held out.

python benchmarks/templates.py BASE PLANNER QUESTIONS...
"""

import sys
from statistics import fmean

from facthop import KnowledgeBase
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import set_scores
from facthop.train.agent.own import Example, is_held_out

SHARE, SEEN_SAMPLE = 0.2, 1000


def main(base: str, planner: str, *files: str) -> None:
    with KnowledgeBase(base, planner=planner) as kb:
        for file in files:
            parts: dict[bool, list] = {True: [], False: []}
            for question in load_dataset(file, None, 0).questions:
                start, topic = question.record["topic_at"], question.record["topic"]
                template = Example(question, (start, start + len(topic)), topic).template
                parts[is_held_out(template, SHARE)].append(question)
            for name, questions in (("held out", parts[True]), ("seen (the first)", parts[False][:SEEN_SAMPLE])):
                answers = ((kb.ask(q.text, reasoner="agent", guess=True), q.answer_sets) for q in questions)
                hits = fmean(set_scores(answer.answers, answer.nodes, gold)["hits@1"] for answer, gold in answers)
                print(f"{file}: {name}: {100 * hits:.1f} on {len(questions)} questions", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
