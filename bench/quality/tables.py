"""Compare Lockstep with no settings against scikit-learn's default MLP, on the same test rows.

usage: tables.py LOCKSTEP [FILE.csv:TARGET ...] [--set KEY=VALUE ...] [--only REGEXP]

Both get the same 75% of a table, and neither sees the rest before it is scored. The tables are
scikit-learn's bundled and generated ones, and any that are named. The peer gets what Lockstep does
for itself: filled and standardised numbers, one-hot categories and a standardised target.
Exits with 1 if Lockstep is more than 0.02 behind in accuracy, or 15% in RMSE.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import io
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import compose, datasets, impute, neural_network, pipeline, preprocessing
from sklearn.model_selection import train_test_split

MOST_CLASSES = 20  # a numeric target with more values is a quantity


def tables(named: list[str]) -> Iterator[tuple[str, pd.DataFrame, str]]:
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        yield name, getattr(datasets, f"load_{name}")(as_frame=True).frame, "target"
    for name, (x, y) in {
        "friedman_300": datasets.make_friedman1(400, noise=1, random_state=0),
        "friedman_5k": datasets.make_friedman1(6000, noise=0.3, random_state=0),
        "linear_2k": datasets.make_regression(2500, 20, noise=5, random_state=0),
        "clusters_5k": datasets.make_classification(6000, 30, n_informative=12, n_classes=4, random_state=0),
        "large_300k": datasets.make_classification(400_000, 20, n_informative=12, n_classes=4, random_state=0),
    }.items():
        yield name, pd.DataFrame(x).add_prefix("x").assign(target=y), "target"
    for argument in named:
        path, target = argument.rsplit(":", 1)
        yield Path(path).stem, pd.read_csv(path).dropna(subset=[target]), target


def peer(train: pd.DataFrame, test: pd.DataFrame, target: str, regression: bool) -> np.ndarray:
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    categories = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")), remainder=categories
    )
    model = neural_network.MLPClassifier(random_state=0)
    if regression:
        model = compose.TransformedTargetRegressor(
            neural_network.MLPRegressor(random_state=0), transformer=preprocessing.StandardScaler()
        )
    with warnings.catch_warnings(action="ignore"):  # the default often stops at its limit of epochs
        fitted = pipeline.make_pipeline(columns, model).fit(train.drop(columns=target), train[target])
    return np.asarray(fitted.predict(test.drop(columns=target)))


def ours(binary: str, train: pd.DataFrame, test: pd.DataFrame, target: str, sets: list[str]) -> tuple[np.ndarray, int]:
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(f"{folder}/train.csv", index=False)
        test.drop(columns=target).to_csv(f"{folder}/test.csv", index=False)
        command = [binary, "train", "--data", f"{folder}/train.csv", "--target", target, "--run", f"{folder}/run"]
        events = output([*command, "--workers", "1", "--threads", "1", "--json", *(f"--set={s}" for s in sets)])
        predictions = pd.read_csv(io.StringIO(output([binary, "predict", f"{folder}/run", f"{folder}/test.csv"])))
    return predictions["prediction"].to_numpy(), json.loads(events.splitlines()[-1])["step"]


def output(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout


def score(predictions: np.ndarray, truth: np.ndarray, regression: bool) -> float:
    return float(np.sqrt(np.mean((predictions - truth) ** 2)) if regression else np.mean(predictions == truth))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lockstep")
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--only", default="")
    args = parser.parse_args()
    print("| Table | Rows | Metric | Lockstep | scikit-learn | Steps | Close enough |\n|---|---|---|---|---|---|---|")
    behind = False
    for name, table, target in tables(args.tables):
        if not re.search(args.only, name):
            continue
        regression = pd.api.types.is_numeric_dtype(table[target]) and table[target].nunique() > MOST_CLASSES
        train, test = train_test_split(table, test_size=0.25, random_state=0)
        predictions, steps = ours(args.lockstep, train, test, target, args.set)
        truth = test[target].to_numpy()
        got, want = (
            score(predictions, truth, regression),
            score(peer(train, test, target, regression), truth, regression),
        )
        close = got <= 1.15 * want if regression else got >= want - 0.02
        behind |= not close
        metric = "RMSE" if regression else "accuracy"
        print(f"| {name} | {len(train)} | {metric} | {got:.4g} | {want:.4g} | {steps} | {close} |", flush=True)
    return int(behind)


if __name__ == "__main__":
    sys.exit(main())
