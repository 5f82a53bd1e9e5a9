"""A large model as the loop's policy, where none can be reached: its replies are written between runs and replayed.

python benchmarks/large_model.py COLLECTIONS WORK [SHARE/SHARES]

It draws 60 questions and asks each through the real client, from a loopback server that holds the replies so far.
A prompt with no reply is saved as WORK/rounds/NAME.prompt.json, and its name is printed. Have a model that has not seen
the answers write NAME.reply.json, as a list of {"name", "arguments"} tool calls, and run this again. Without a share,
it prints the scores once every question has ended.
"""

import hashlib
import json
import random
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median

from facthop import FacthopError, KnowledgeBase
from facthop.evaluate.datasets import collections_in, load_dataset
from facthop.evaluate.metrics import holds_answer
from facthop.evaluate.questions import Question

QUESTIONS = 60


class Replies(HTTPServer):
    """A reply is filed under a hash of its whole request, so it is never given to another prompt."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.calls, self.waiting = folder, 0, ""


class Handler(BaseHTTPRequestHandler):
    server: Replies

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = json.dumps({part: body[part] for part in ("tools", "messages")}, ensure_ascii=False)
        name = hashlib.sha256(request.encode()).hexdigest()[:10]
        (self.server.folder / f"{name}.prompt.json").write_text(request, encoding="utf-8")
        if not (reply := self.server.folder / f"{name}.reply.json").exists():
            self.server.waiting = name
            return self.send_error(404)
        self.server.calls += 1
        calls = [
            {"id": f"call_{n}", "type": "function", "function": {**call, "arguments": json.dumps(call["arguments"])}}
            for n, call in enumerate(json.loads(reply.read_bytes()))
        ]
        self.send_response(200)
        self.end_headers()
        choice = {"message": {"content": None, "tool_calls": calls}, "finish_reason": "tool_calls"}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *arguments: object) -> None:
        pass


def ask(server: Replies, base: Path, question: Question) -> dict[str, object] | None:
    """None while a reply is missing."""
    server.calls, server.waiting = 0, ""
    with KnowledgeBase(base, model="large", base_url=f"http://127.0.0.1:{server.server_port}/v1") as kb:
        try:
            answer = kb.ask(question.text)
        except FacthopError as error:
            return None if server.waiting else {"status": "failed", "error": str(error), "calls": server.calls}
        sources = [step.source for step in answer.steps if step.source]
        false = sum(kb.show(s.document).text[s.start : s.end] != s.quote for s in sources)
    return {**answer.to_dict(), "calls": server.calls, "citations": len(sources), "bad_citations": false}


def report(asked: list[tuple[Question, dict]]) -> None:
    answerable = [(question, row) for question, row in asked if question.answers]
    others = [row for question, row in asked if not question.answers]
    right = sum(holds_answer(row.get("answer"), question.answers) for question, row in answerable)
    print(f"answerable: {right} of {len(answerable)} right")
    print(f"unanswerable: {sum(row['status'] == 'unknown' for row in others)} of {len(others)} refused")
    calls = [row["calls"] for _, row in asked]
    print(f"model calls: median {median(calls)}, most {max(calls)}")
    bad, cited = (sum(row.get(name, 0) for _, row in asked) for name in ("bad_citations", "citations"))
    print(f"{bad} of {cited} citations bad")


def main(collections: str, work: str, share: str = "") -> None:
    sets = [load_dataset(source, None, 0) for source in collections_in(collections)]
    drawn = random.Random(0).sample([(data, question) for data in sets for question in data.questions], QUESTIONS)
    first, step = map(int, (share or "1/1").split("/"))
    for folder in ("rounds", "answers"):
        Path(work, folder).mkdir(parents=True, exist_ok=True)
    server, asked = Replies(Path(work, "rounds")), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for data, question in drawn[first - 1 :: step]:
        base, saved = Path(work, f"{Path(data.name).name}.db"), Path(work, "answers", f"{question.id}.json")
        if not base.exists():
            with KnowledgeBase(base) as kb:
                kb.add(data.documents)
        if not saved.exists() and (row := ask(server, base, question)):
            saved.write_text(json.dumps(row), encoding="utf-8")
        if saved.exists():
            asked.append((question, json.loads(saved.read_bytes())))
        else:
            print(server.waiting)
    if not share and len(asked) == QUESTIONS:
        report(asked)


if __name__ == "__main__":
    main(*sys.argv[1:])
