"""Runs the command, and kills it at SQLite's nth step: `killed.py N ARGUMENTS`. With 0, it prints their number."""

import atexit
import os
import signal
import sqlite3
import sys

from facthop.cli import main
from facthop.store import database

limit, steps, connect = int(sys.argv.pop(1)), 0, sqlite3.connect


def step(*_):
    global steps
    if (steps := steps + 1) == limit:
        os.kill(os.getpid(), signal.SIGKILL)


def watched(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(step)
    connection.set_progress_handler(step, 50)
    return connection


# With a tiny cache, half-made changes reach the file, as they do in a large transaction.
database._CACHE_KIB = 1
sqlite3.connect = watched
atexit.register(lambda: print(steps))
main()
