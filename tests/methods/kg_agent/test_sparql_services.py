"""The ways of public SPARQL services: a scripted one in front of a real engine, and Virtuoso itself."""

import base64
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import dumps, loads
from urllib.parse import parse_qs

import pyoxigraph as ox
import pytest

from facthop import InputError, KnowledgeBase
from facthop.methods.kg_agent.calls import CallError, SlowGraphError
from facthop.methods.kg_agent.graphs.sparql import Namespaces, SparqlGraph

NS = "http://example.org/"
WIKIDATA = """@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
wd:Q42 rdfs:label "Douglas Adams"@mul ; wdt:P31 wd:Q5 ; wdt:P19 wd:Q350 .
wd:Q350 rdfs:label "Cantabrigia"@mul, "Cambridge"@en . wd:Q7 rdfs:label "Mostly Harmless"@en ; wdt:P50 wd:Q42 .
wd:P19 rdfs:label "place of birth"@en . wd:P50 rdfs:label "author"@en . wd:P31 rdfs:label "instance of"@en .
"""


def hub(count):
    return "".join(f"<{NS}hub> <{NS}has> <{NS}n{number}> .\n" for number in range(count))


class Handler(BaseHTTPRequestHandler):
    """`server.instead` may give a request a status, headers and a body in place of the engine's capped rows."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.query, server = form["query"][0], self.server
        server.requests.append({"form": form, "headers": self.headers, "path": self.path, "time": time.monotonic()})
        reply = loads(server.engine.query(self.query).serialize(format=ox.QueryResultsFormat.JSON))
        del reply["results"]["bindings"][server.cap :]
        status, headers, body = server.instead(self) or (200, {}, None)
        self.send_response(status)
        for pair in headers.items():
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write((dumps(reply) if body is None else body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.engine, server.requests, server.cap, server.instead = ox.Store(), [], 10**6, lambda request: None
        server.engine.load(WIKIDATA + hub(250), ox.RdfFormat.TURTLE)
        server.url = f"http://127.0.0.1:{server.server_port}/sparql"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def members(url, **options):
    with closing(SparqlGraph(url, Namespaces(NS, NS), **options)) as graph:
        return len(graph.edges(["hub"], "has", 100_000, backwards=False))


def test_names_in_every_language_are_seen_and_a_slow_hub_loses_no_answer(service):
    def slow(request):
        is_hub = "?other ?p ?node" in request.query and "Q350" in request.query
        return (500, {}, "java.util.concurrent.TimeoutException") if is_hub else None

    service.instead = slow
    with KnowledgeBase(sparql=service.url) as kb:
        assert kb.ask("Where was Douglas Adams born?").answers == ("Cambridge",)
        assert kb.ask("Who is the author of Mostly Harmless?").answers == ("Douglas Adams",)
    queries = [request["form"]["query"][0] for request in service.requests]
    assert len(queries) == len(set(queries))


def test_a_cap_on_rows_is_paged_past(service):
    service.cap = 60
    assert members(service.url) == 250


def test_a_partial_reply_is_never_a_whole_set(service):
    service.instead = lambda request: (200, {"X-SQL-State": "S1TAT"}, None)
    with pytest.raises(SlowGraphError, match="only part"):
        members(service.url)
    nothing = dumps({"results": {"bindings": []}})
    service.instead = lambda request: (200, {}, nothing) if "OFFSET 200" in request.query else None
    with pytest.raises(CallError, match="200 of 250"):
        members(service.url, page=100)


def test_it_says_who_it_is_and_waits_when_told(service, monkeypatch):
    monkeypatch.setenv("FACTHOP_CONTACT", "ida@example.org")
    service.instead = lambda request: (429, {"Retry-After": "1"}, "") if len(service.requests) == 1 else None
    assert members(service.url) == 250
    first, second, *_ = service.requests
    assert second["time"] - first["time"] >= 1 and "(ida@example.org)" in first["headers"]["User-Agent"]
    service.requests.clear()
    service.instead = lambda request: (429, {"Retry-After": "3600"}, "")
    with closing(SparqlGraph(service.url, Namespaces(NS, NS))) as graph:
        for _ in range(2):
            with pytest.raises(InputError, match="pause of 3"):
                graph.label("hub")
    assert len(service.requests) == 1


def test_redirects_datasets_and_passwords(service, monkeypatch):
    def guarded(request):
        if request.path == "/sparql":
            return 308, {"Location": "/moved"}, ""
        is_known = request.headers["Authorization"] == "Basic " + base64.b64encode(b"ida:tarn").decode()
        return None if is_known else (401, {"WWW-Authenticate": "Basic"}, "")

    service.instead = guarded
    with pytest.raises(InputError, match="FACTHOP_SPARQL_USER"):
        members(service.url)
    monkeypatch.setenv("FACTHOP_SPARQL_USER", "ida")
    monkeypatch.setenv("FACTHOP_SPARQL_PASSWORD", "tarn")
    assert members(f"{service.url}?default-graph-uri=urn:g") == 250
    assert service.requests[-1]["form"]["default-graph-uri"] == ["urn:g"]
    with pytest.raises(InputError, match="bare address"):
        members(f"{service.url}?key=secret")
    service.instead = lambda request: (307, {"Location": service.url.replace("127.0.0.1", "localhost")}, "")
    with pytest.raises(InputError, match="has moved"):
        members(service.url)


def test_a_servers_own_reason_is_shown(service):
    service.instead = lambda request: (500, {}, "Virtuoso 22023 Error SR353: Sorted TOP clause\n\nSPARQL query: …")
    with pytest.raises(InputError, match="SR353"):
        members(service.url)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.skipif(not shutil.which("virtuoso-t"), reason="needs Debian's virtuoso-opensource-7-bin")
def test_virtuoso_gives_a_set_past_its_sorting_limit_and_its_row_cap(write, tmp_path):
    sql, http = free_port(), free_port()
    settings = f"[Parameters]\nServerPort=127.0.0.1:{sql}\nDisableUnixSocket=1\nDirsAllowed={tmp_path}\n"
    settings += f"[HTTPServer]\nServerPort=127.0.0.1:{http}\nServerThreads=4\n[SPARQL]\nResultSetMaxRows=4000\n"
    write("virtuoso.ini", settings + "[Database]\nDatabaseFile=virtuoso.db\n")
    graph = write("graph.ttl", WIKIDATA + hub(12_000)).absolute()
    with subprocess.Popen(["virtuoso-t", "+foreground"], stderr=subprocess.DEVNULL) as server:
        try:
            load = f"exec=DB.DBA.TTLP(file_to_string_output('{graph}'), '', 'urn:g');"
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", http)):
                    break
                time.sleep(0.2)
            subprocess.run(["isql-vt", f"127.0.0.1:{sql}", "dba", "dba", load], check=True, capture_output=True)
            url = f"http://127.0.0.1:{http}/sparql?default-graph-uri=urn:g"
            assert members(url) == 12_000
            with KnowledgeBase(sparql=url) as kb:
                assert kb.ask("Where was Douglas Adams born?").answers == ("Cambridge",)
        finally:
            server.kill()
