"""Writes one made-up table in many forms. Run it in its folder, with pyarrow installed."""

import csv
import datetime as dt
import json
import random
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 120
random.seed(1)


def sometimes(value: Any) -> Any:
    return None if random.random() < 0.1 else value


def row(i: int) -> dict[str, Any]:
    moment = dt.datetime(2023, 1, 1) + dt.timedelta(days=7 * i, seconds=random.randrange(86400), milliseconds=250)
    return {
        "double": sometimes(random.gauss(0, 1) * 10 ** random.randrange(-6, 6)),
        "single": sometimes(round(random.gauss(0, 5), 3)),
        "half": random.randrange(-64, 64) / 8,
        "small": sometimes(random.randrange(-100, 100)),
        "unsigned": random.randrange(2**31, 2**32),
        "account": 2**60 + i % 5,
        "price": sometimes(Decimal(random.randrange(-99999, 99999)) / 100),
        "tiny": Decimal(random.randrange(-999, 999)) / 10**20,
        "flag": sometimes(random.random() < 0.5),
        "city": sometimes(random.choice(["Oslo", "São Paulo", ' a, "b" ', "NA"])),
        "review": " ".join(random.choices(["good", "bad", "café", "slow", "very\nfast", "ok", "no"], k=5)),
        "when": sometimes(moment),
        "zoned": moment.replace(tzinfo=dt.timezone(dt.timedelta(hours=2))),
        "day": sometimes(moment.date() - dt.timedelta(days=20000)),
        "clock": moment.time(),
        "nothing": None,
        "y": sometimes(random.choice([0.0, 1.0, 2.0])),
        "part": ["north east", "south"][i >= 70],
        "tags": [i, i + 1],
        "place": {"x": i},
    }


SCHEMA = pa.schema(
    {
        "double": pa.float64(),
        "single": pa.float32(),
        "half": pa.float16(),
        "small": pa.int8(),
        "unsigned": pa.uint32(),
        "account": pa.int64(),
        "tags": pa.list_(pa.int32()),
        "price": pa.decimal128(9, 2),
        "tiny": pa.decimal128(38, 20),
        "flag": pa.bool_(),
        "city": pa.dictionary(pa.int8(), pa.string()),
        "review": pa.large_string(),
        "place": pa.struct({"x": pa.int64()}),
        "when": pa.timestamp("ms"),
        "zoned": pa.timestamp("ns", tz="+02:00"),
        "day": pa.date32(),
        "clock": pa.time64("us"),
        "nothing": pa.null(),
        "y": pa.float64(),
        "part": pa.string(),
    }
)


def as_json(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value.isoformat()


def main() -> None:
    rows = [row(i) for i in range(ROWS)]
    with open("rows.csv", "w", newline="") as file:
        flat = [name for name in rows[0] if name not in ("tags", "place")]
        writer = csv.DictWriter(file, flat, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    with open("rows.jsonl", "w") as file:
        for i, one in enumerate(rows):
            given = {name: value for name, value in one.items() if value is not None or i % 2}
            print(json.dumps(given, default=as_json), file=file)
    table = pa.Table.from_pylist(rows, SCHEMA)
    pq.write_table(table, "snappy.parquet", compression="snappy")
    pq.write_table(
        table,
        "zstd.parquet",
        compression="zstd",
        row_group_size=50,
        data_page_version="2.0",
        data_page_size=64,
        write_batch_size=16,
        use_dictionary=False,
        store_decimal_as_integer=True,
        write_page_checksum=True,
    )
    pq.write_table(table, "spark.parquet", compression="gzip", use_deprecated_int96_timestamps=True)
    pq.write_to_dataset(table, "parts", ["part"], basename_template="{i}.parquet", compression="zstd")


if __name__ == "__main__":
    main()
