"""Has the real logpyle read or write a log: read FILE EXPR..., gather OUT FILE..., or write FILE MARK."""

import os
import pickle
import sqlite3
import statistics
import subprocess
import sys
import warnings
from contextlib import closing
from pathlib import Path

import logpyle
import numpy as np


def read(file, *expressions):
    log = logpyle.LogManager(file, "r")
    print(*(log.constants[name] for name in ("title", "cells", "big", "flag", "nothing")))
    for expression in expressions:
        _, unit, rows = log.get_expr_dataset(expression)
        print(unit, rows)
    print([row[3] for row in log.get_warnings().data][-1:])
    print({name: q.default_aggregator([1, 3]) for name, q in log.quantity_data.items() if name[0] == "q"})
    log.close()


def gather(out, *files):
    script = Path(sys.executable).with_name("runalyzer-gather")
    subprocess.run([sys.executable, script, out, *files], check=True, capture_output=True)
    with closing(sqlite3.connect(out)) as database:
        print(database.execute("select count(*) from runs").fetchall())
        print(database.execute("select step, sum(value) from q group by step").fetchall())


class Cube(logpyle.LogQuantity):
    default_aggregator = staticmethod(statistics.fmean)
    calls = 0

    def __call__(self):
        self.calls += 1
        return float("nan") if self.calls == 3 else self.calls**3


class Marker:
    """Whoever loads its pickle makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def write(file, mark):
    log = logpyle.LogManager(file, "wo")
    logpyle.add_general_quantities(log)
    logpyle.add_simulation_quantities(log)
    log.add_quantity(Cube("cube", "m**3", "A cube"), interval=2)
    constants = {
        "title": "é" * 300,
        "huge": -(2**70),
        "np_real": np.float64(0.1),
        "np_single": np.float32(0.5),
        "np_whole": np.int32(-7),
        "array": np.arange(3.0),
        "table": {"a": [1, 2]},
        "marker": Marker(mark),
    }
    for name, value in constants.items():
        log.set_constant(name, value)
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        for i, value in enumerate([None, True, 200, 60000, -5, 2**40, 0.1, "text"]):
            row = f"p{protocol}_{i}", pickle.dumps(value, protocol)
            log.db_conn.execute("insert into constants values (0, ?, ?)", row)
    logpyle.set_dt(log, 0.25)
    for step in range(6):
        log.tick_before()
        if step == 3:
            warnings.warn("from Python", stacklevel=1)
        log.tick_after()
    log.close()


{"read": read, "gather": gather, "write": write}[sys.argv[1]](*sys.argv[2:])
