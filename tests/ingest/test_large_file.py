"""One large file shows its progress, and keeps its finished part."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from facthop import KnowledgeBase
from facthop.ingest import indexer
from tests.store.test_faults import content


def shops(count, town="York"):
    return "name,city\n" + "".join(f"Shop{number},{town}\n" for number in range(count))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_finished_rows(quick, write, caplog):
    process = subprocess.Popen(
        [sys.executable, "-m", "facthop", "add", write("shops.csv", shops(20_000))],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    while not quick.info()["passages"] and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert "Finished work is kept" in process.communicate(timeout=60)[1] and process.returncode == 130
    assert 0 < quick.info()["passages"] < 20_000 and quick.info()["unfinished"] == ["shops.csv"]
    assert quick.search("Shop7", retriever="keyword") and "Only part of shops.csv" in caplog.text


@pytest.mark.parametrize("meanwhile", ["nothing", "changed", "moved", "another add"])
def test_a_stopped_file_goes_on_to_the_same_base(quick, write, monkeypatch, meanwhile):
    monkeypatch.setattr(indexer, "_PASSAGES_A_PART", 4)
    path, shares = write("d/shops.csv", shops(22)).parent, []

    def stop_half_way(stage, done, total):
        if stage == "Indexing" and 0 < done < total:
            shares.append(done / total)
            if len(shares) == 2 and meanwhile != "another add":
                raise KeyboardInterrupt
            if len(shares) == 2:
                quick.add(path)

    with KnowledgeBase(progress=stop_half_way) as kb:
        try:
            kb.add(path, extract=False)
        except KeyboardInterrupt:
            assert kb.info()["passages"] == 12 and kb.check() == []
        if meanwhile == "changed":
            write("d/shops.csv", shops(14, "Hull"))
        path = path.rename("e") if meanwhile == "moved" else path
        shares[:] = [0, 0]
        kb.add(path, extract=False)
        assert meanwhile != "nothing" or len(shares) == 4  # only the three parts that were left, the last at 100%
    with KnowledgeBase("whole.db") as whole:
        monkeypatch.setattr(indexer, "_PASSAGES_A_PART", 99)
        whole.add(Path(path), extract=False)
        assert content(quick) == content(whole) and quick.info()["unfinished"] == []
