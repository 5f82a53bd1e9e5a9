"""Instruction pairs from data sets whose questions come with a query: WebQSP, CWQ, GrailQA and KQA Pro."""

from itertools import chain

from facthop.evaluate.metrics import set_scores
from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row
from facthop.methods.kg_agent.calls import CallError, Program
from facthop.methods.kg_agent.executor import TOOLS
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.graphs.sparql import FREEBASE
from facthop.methods.kg_agent.planning.memory import Memory
from facthop.methods.kg_agent.planning.mentions import Wording
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon, MoveFeaturizer
from facthop.methods.kg_agent.synthesis.compiler import from_query
from facthop.methods.kg_agent.synthesis.kopl import from_kopl
from facthop.methods.kg_agent.synthesis.patterns import UnsupportedError
from facthop.methods.kg_agent.synthesis.s_expressions import read_form
from facthop.methods.kg_agent.synthesis.sparql_parser import read_sparql
from facthop.train.kg_agent.examples import executor_for

Pair = tuple[str, str]
"""A memory, and the call that should follow it."""


def program_of(row: Row) -> Program:
    if "program" in row:
        return from_kopl(row["program"])
    if "s_expression" in row:
        return from_query(read_form(row["s_expression"]))
    return from_query(read_sparql(str(row.get("sparql")), FREEBASE.entities))


def pairs_of(question: Question, graph: Graph, lexicon: Lexicon) -> list[Pair]:
    """The training pairs, or none if the query does not compile or its program does not give the answers."""
    executor = executor_for(graph, question.text)
    try:
        program = program_of(question.record)
        nodes = executor.run(program).answers
        if not nodes or not set_scores(list(map(graph.label, nodes)), nodes, question.answer_sets)["exact_set"]:
            return []
        shortlist = MoveFeaturizer(Wording(question.text, graph), graph, lexicon).shortlist
        needed = {argument for call in program for argument in call.arguments if isinstance(argument, str)}
        # A shortlist that lacked the right relation would teach the model to write one that it was not shown.
        memory = Memory(
            graph, question.text, _topics(program, graph), lambda names: sorted({*shortlist(names), *(names & needed)})
        )
        return memory.pairs(executor, program)
    except (UnsupportedError, CallError):
        return []


def _topics(program: Program, graph: Graph) -> list[str]:
    """The names that stand where a set does, and the nodes of those that it looks up."""
    given = (
        argument if isinstance(argument, tuple) else (argument,)
        for call in program
        for parameter, argument in zip(TOOLS[call.tool], call.arguments, strict=False)
        if parameter.name in ("entities", "others", "sets", "heads", "tails")
    )
    looked_up = graph.senses([str(call.arguments[0]) for call in program if call.tool == "get_candidate_entity"])
    names = chain(*given, *chain(*looked_up.values()))
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))
