"""Write a table of a million rows by 50 columns and a target, or time pandas as it reads one.

usage: tables.py write|read FILE

The file's name says what it holds, and its ending in which format:
"numbers" have four decimals, "digits" all 17, and "counts" none.
"mixed" has eight categories and a date among its numbers.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

ROWS, COLUMNS = 1_000_000, 50


def write(path: Path) -> None:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(ROWS, COLUMNS))
    cells = {"digits": values, "counts": np.abs(30 * values).astype(int)}.get(path.stem, values.round(4))
    table = pd.DataFrame(cells).add_prefix("x")
    if path.stem == "mixed":
        for i in range(8):
            names = np.array([f"kind{j}" for j in range(5 + 3 * i)])
            table[f"x{40 + i}"] = rng.choice(names, ROWS)
        table["x48"] = (np.datetime64("2020-01-01") + rng.integers(1500, size=ROWS)).astype(str)
    table["y"] = (values[:, 0] + values[:, 1] * values[:, 2] > 0).astype(int)
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), path)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_parquet(path)
    os.sync()  # or the writing would go on beside the first round


def read(path: Path) -> None:
    start = time.perf_counter()
    if path.suffix == ".csv":
        pd.read_csv(path)
    elif path.suffix == ".jsonl":
        pd.read_json(path, lines=True)
    else:
        pd.read_parquet(path)
    print(json.dumps({"seconds": time.perf_counter() - start}))


{"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
