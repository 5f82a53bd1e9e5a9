"""Hits@1 on the questions whose templates are in the fifth that one-shot tuning held out.

python benchmarks/templates.py BASE PLANNER QUESTIONS...
"""

import sys
from statistics import fmean

from facthop import KnowledgeBase
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import set_scores
from facthop.train.common.held_out import is_held_out
from facthop.train.kg_agent.user_graph import Example

SHARE = 0.2


def main(base: str, planner: str, *files: str) -> None:
    with KnowledgeBase(base, planner=planner) as kb:
        for file in files:
            questions = []
            for question in load_dataset(file, None, 0).questions:
                start, topic = question.record["topic_at"], question.record["topic"]
                template = Example(question, (start, start + len(topic)), topic).template
                questions += [question] if is_held_out(template, SHARE) else []
            answers = [(kb.ask(q.text, reasoner="agent", guess=True), q.answer_sets) for q in questions]
            hits = fmean(set_scores(answer.answers, answer.nodes, gold)["hits@1"] for answer, gold in answers)
            print(f"{file}: {100 * hits:.1f} on {len(questions)} questions", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
