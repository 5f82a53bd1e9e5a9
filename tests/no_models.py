"""The plugin behind `pytest --no-models`, which runs only the tests that load no model and start no process.

A test needs no mark for this: it is skipped at the moment that it tries either. One that loads a model by another way
(GGUF, OCR), or is slow for another reason, is marked `slow`.
"""

import platform

import pytest

# Their tests would all be skipped, and some only after other work, or in a thread that cannot skip them.
MODEL_FIXTURES = {"built", "warm_models", "facthop", "tab"}
GATES = {
    "facthop.models.ct2.cache.cache_folder": "loads a model",
    "facthop.models.hub.download": "loads a model",
    "huggingface_hub.snapshot_download": "loads a model",
    "subprocess.Popen.__init__": "starts a process",
}


def pytest_addoption(parser):
    parser.addoption("--no-models", action="store_true", help="Only the tests that load no model and start no process.")


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("no_models") and collection_path.name == "with_torch") or None


def pytest_collection_modifyitems(config, items):
    if config.getoption("no_models"):
        left_out = {item for item in items if MODEL_FIXTURES & {*item.fixturenames} or item.get_closest_marker("slow")}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True, scope="session")
def model_gates(pytestconfig):
    platform.platform()  # its first call runs `uname`, which would skip every test of the openai client
    with pytest.MonkeyPatch.context() as patch:
        for target, reason in GATES.items() if pytestconfig.getoption("no_models") else ():
            patch.setattr(target, lambda *_, reason=reason, **__: pytest.skip(reason))
        yield
