import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2

HIVES = """hive,keeper,apiary,honey yield,set up
Amber,Nora Vance,North Field,31,2019
Bramble,Nora Vance,Old Orchard,12,2021
Clover,Piet Smit,North Field,44,2018
Damson,Piet Smit,North Field,8,2023
Elder,Uma Rao,Old Orchard,27,2020
"""
KEEPERS = """name,town,mentor
Nora Vance,Ludlow,Uma Rao
Piet Smit,Hereford,Nora Vance
Uma Rao,Ludlow,
"""


def _thing(name, kinds, attributes=(), relations=()):
    return {"name": name, "instanceOf": kinds, "attributes": list(attributes), "relations": list(relations)}


def _height(metres, year):
    value = {"type": "quantity", "value": metres, "unit": "metre"}
    return {"key": "height", "value": value, "qualifiers": {"point in time": [{"type": "year", "value": year}]}}


def _kept_by(code, day):
    qualifiers = {"start time": [{"type": "date", "value": day}]}
    return {"predicate": "keeper", "direction": "forward", "object": code, "qualifiers": qualifiers}


KQA_PRO = {
    "concepts": {"Q1": {"name": "building", "instanceOf": []}, "Q2": {"name": "lighthouse", "instanceOf": ["Q1"]}},
    "entities": {
        "Q10": _thing("Skerry", ["Q2"], [_height(30, 1900), _height(41, 1950)], [_kept_by("Q20", "1901/3/4")]),
        "Q11": _thing("Ness", ["Q2"], [_height(35, 1950)], [_kept_by("Q21", "1960/1/2")]),
        "Q20": _thing("Jo Bell", []),
        "Q21": _thing(
            "Jo Bell", [], [{"key": "rank", "value": {"type": "string", "value": "chief"}, "qualifiers": {}}]
        ),
    },
}


def kopl(*steps):
    """From `(function, dependencies, inputs...)`."""
    return [{"function": name, "dependencies": needs, "inputs": inputs} for name, needs, *inputs in steps]


@contextmanager
def oxigraph(turtle):
    """The query address of a real Oxigraph server that holds these triples."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with subprocess.Popen([Path(sys.executable).with_name("oxigraph"), "serve", "--bind", address]) as server:
        try:
            for _ in range(100):
                try:
                    url, headers = f"http://{address}/store?default", {"Content-Type": "text/turtle"}
                    httpx2.post(url, content=turtle, headers=headers, trust_env=False).raise_for_status()
                    break
                except httpx2.ConnectError:
                    time.sleep(0.1)
            yield f"http://{address}/query"
        finally:
            server.terminate()
