"""Loads a converted model into CTranslate2."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from facthop.errors import ModelError

_MAX_WORKERS = 8
_MAX_LOADED = 12  # the built-in roles take eight
_AVX512 = {"avx512f", "avx512cd", "avx512vl", "avx512bw", "avx512dq"}


def workers() -> int:
    """The number of threads to use. Small models run fastest as one single-threaded worker a core."""
    if (chosen := os.environ.get("FACTHOP_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_WORKERS)


@cache
def _cpu_flags() -> frozenset[str]:
    try:
        return frozenset(Path("/proc/cpuinfo").read_text(encoding="utf-8", errors="replace").split())
    except OSError:
        return frozenset()


def has_exact_int8() -> bool:
    """Whether int8 results are the same in any batch.

    On x86 without VNNI, int8 results vary with the shape of the batch. With it, they were measured not to.
    """
    return "avx512_vnni" in _cpu_flags()


def has_fast_bfloat16() -> bool:
    """Whether this processor multiplies fast in bfloat16.

    On Intel's processors it needs AMX: with AVX512-BF16 alone it runs at half the speed of float32.
    """
    return "amx_bf16" in _cpu_flags() or _cpu_flags() >= {"avx512_bf16", "AuthenticAMD"}


@cache
def _loader(_process: int) -> Callable[[Any, Path, int, int], Any]:
    """All bases of a process share their models. A forked one loads its own, since threads do not survive a fork."""
    return lru_cache(_MAX_LOADED)(_loaded)


def _loaded(engine: Any, folder: Path, texts: int, threads: int) -> Any:
    # Loading sets OpenMP to one thread for the thread that does it, which would slow torch in this one.
    with ThreadPoolExecutor(1) as beside:
        loading = beside.submit(engine, str(folder), compute_type="int8", inter_threads=texts, intra_threads=threads)
        return loading.result()


def load(engine: Any, folder: Path, *, is_large: bool = False) -> tuple[Any, Any]:
    """The model in this CTranslate2 engine, and its tokenizer. A large one reads one text at a time, on every core."""
    if _cpu_flags() >= _AVX512:  # CTranslate2 has these faster kernels, but uses them only when told to
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")
    try:
        model = _loader(os.getpid())(engine, folder, *((1, workers()) if is_large else (workers(), 1)))
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception as error:  # tokenizers raises a bare Exception
        raise ModelError(f"Cannot load the model in {folder}: {error}. Delete that folder and retry.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a "</s>" in a document is text, not a signal
    return model, tokenizer
