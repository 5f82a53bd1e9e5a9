import pytest

pytest.importorskip("torch")

import gpu_check
from huggingface_hub import constants


def test_every_check_of_one_process_passes_with_nothing_downloaded(monkeypatch, capsys):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", "empty")
    monkeypatch.setenv("FACTHOP_CACHE", "empty")
    status = gpu_check.main([*gpu_check.ALONE, "parallel-sft", "--processes", "1"])
    said = capsys.readouterr()
    assert status == 0, said.err
    assert said.out.count("passed") == len(gpu_check.ALONE) and "not run: it needs several processes" in said.out


def test_a_failed_check_is_named_and_the_rest_still_run(monkeypatch, capsys):
    monkeypatch.setattr(gpu_check.tiny, "write_all", lambda folder: None)
    assert gpu_check.main(["encoder", "graph-pass"]) == 1
    failed, passed = capsys.readouterr().out.splitlines()[1:]
    assert failed.split()[:2] == ["encoder", "FAILED"] and passed.split()[:2] == ["graph-pass", "passed"]
