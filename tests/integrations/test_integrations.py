"""MCP, LangChain and LlamaIndex, each through its own library."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from server_helpers import QUESTION


def with_mcp(talk, *flags):
    async def connected():
        command = StdioServerParameters(command=sys.executable, args=["-m", "facthop", "mcp", *flags], env=os.environ)
        async with Client(command) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return f"Error: {result.content[0].text}" if result.is_error else result.structured_content

            await talk(call, {tool.name: tool for tool in (await client.list_tools()).tools})

    asyncio.run(connected())


def test_an_mcp_client_asks_and_walks_the_graph(orla):
    async def talk(call, tools):
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools.values())
        answer = await call("ask", question=QUESTION)
        assert (answer["answer"], len(answer["steps"])) == ("Leeds", 2)
        assert "Error" in (refused := await call("ask", question=" ")) and "empty" in refused
        assert "Error" in await call("search", question="a", k=0)
        assert "Error" in await call("set_fact", subject="Ida Moss", relation="born in", value="York")
        assert "no tool" in await call("run_program", program='v0 = open("a")')
        assert len((await call("search", question=QUESTION, k=2))["results"]) == 2
        assert "Ida Moss" in {fact["value"] for fact in (await call("facts", subject="Orla Press"))["facts"]}
        assert "Leeds" in (await call("show", document="ida-moss.txt"))["text"]

        first = answer["steps"][0]["fact"]["relation"]
        start = await call("get_candidate_entity", mention="orla press")
        assert first in start["outgoing_relations"]
        founder = await call("get_tail_entity", entities=start["results"], relation=first)
        assert founder["results"] == ["Ida Moss"] and "1987" in founder["steps"][0]["source"]["quote"]
        assert first in (await call("get_relation", entities=["Ida Moss"]))["incoming_relations"]
        assert (await call("get_head_entity", entities=["Ida Moss"], relation=first))["results"] == ["Orla Press"]
        program = f'v0 = get_tail_entity("Ida Moss", "{founder["outgoing_relations"][0]}")\nv1 = count(v0)'
        assert (await call("run_program", program=program))["results"] == ["1"]

    with_mcp(talk)


def test_an_mcp_client_has_the_loops_tools(orla):
    orla.set("Ida Moss", "born in", "York")

    async def talk(call, tools):
        assert all(tool.output_schema["properties"] for tool in tools.values())
        unknown = await call("ask", question="Who founded Zenith Press?")
        assert unknown["status"] == "unknown" and len(unknown["passages"]) == 3
        [hit] = (await call("search", question="how many people does the press employ", k=1))["results"]
        assert hit["section"] == ["Orla Press", "Today"]
        opened = (await call("open", document=hit["document"], start=hit["start"]))["lines"]
        assert len(opened) == 3 and opened[-1]["text"] == "Its books are printed by Calder Print Works."
        lines = (await call("lookup", entity="Ida Moss", relation="birthplace"))["lines"]
        assert lines[0]["text"] == "Ida Moss, born in: York." and not any("Leeds" in line["text"] for line in lines)
        assert "catalogue: title" in (await call("query"))["note"]
        [counted] = (await call("query", program='v0 = get_entity_by_type("catalogue: title")\ncount(v0)'))["lines"]
        assert (counted["text"], len(counted["steps"])) == ("3", 3)
        [total] = (await call("compute", operation="sum", values=["£18.99", "£9.99"]))["lines"]
        assert total["text"].endswith("= £28.98")
        assert "no document" in await call("open", document="nowhere.md")
        assert "Cannot compute" in await call("compute", operation="sum", values=["3 kg", "£2"])

    with_mcp(talk)


def test_mcp_tools_write_when_allowed(orla):
    async def talk(call, tools):
        assert not tools["set_fact"].annotations.read_only_hint
        await call("set_fact", subject="Ida Moss", relation="born in", value="York")
        assert (await call("ask", question=QUESTION))["answer"] == "York"
        assert (await call("undo"))["value"] == "York"

    with_mcp(talk, "--allow-writes")
    assert not orla.history()


def test_langchain_retrieves_corrected_text_from_any_thread(orla):
    from facthop.integrations.langchain import FacthopRetriever

    orla.set("Ida Moss", "born in", "York")
    retriever = FacthopRetriever(kb=orla, k=3)
    found = retriever.invoke(QUESTION)
    assert [d.metadata["document"] for d in found] == [hit.passage.document for hit in orla.search(QUESTION, k=3)]
    assert "York" in (text := (retriever | (lambda some: " ".join(d.page_content for d in some))).invoke(QUESTION))
    assert "born in Leeds" not in text
    assert retriever.batch([QUESTION] * 4) == [asyncio.run(retriever.ainvoke(QUESTION))] * 4 == [found] * 4


def test_llama_index_answers_from_the_retriever(orla):
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from facthop.integrations.llama_index import FacthopRetriever

    retriever = FacthopRetriever(orla, k=2, only=["people"])
    response = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query(QUESTION)
    assert "born in Leeds" in str(response)  # the mock repeats its prompt
    assert {node.metadata["document"].split("/")[1] for node in response.source_nodes} == {"people"}
    assert asyncio.run(retriever.aretrieve(QUESTION)) == response.source_nodes
