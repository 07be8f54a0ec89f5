"""Compare Lockstep with no settings against fastText, on one thread, at telling a WordNet definition's topic.

usage: text.py LOCKSTEP [KEY=VALUE ...]      needs Debian's wordnet-base and fasttext

WordNet is by Princeton University, under the WordNet licence. Times are of the whole training command.
"""

import csv
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path


def write_data(folder: Path) -> None:
    rows = [
        (line.split("|", 1)[1].strip(), "topic_" + line.split()[1])
        for part in ("noun", "verb", "adj", "adv")
        for line in Path(f"/usr/share/wordnet/data.{part}").read_text().splitlines()
        if not line.startswith(" ")  # the licence is indented
    ]
    random.Random(0).shuffle(rows)  # they are sorted by topic, and fastText reads in order
    for name, held_back in (("train", False), ("validation", True)):
        share = [row for row in rows if (zlib.crc32(row[0].encode()) % 10 == 0) == held_back]
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "topic"), *share])
        # fastText splits at spaces alone, so it gets the words ready.
        lines = (" ".join([f"__label__{topic}", *re.findall(r"\w+", text.lower())]) for text, topic in share)
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")


def timed(command: list[str], folder: Path) -> tuple[str, str]:
    """Return the command's output, and its wall and CPU seconds as two cells."""
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return output, f"{time.monotonic() - start:.1f} | {cpu:.1f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder)
        flags = (
            "train --data train.csv --target topic --set data.validation=validation.csv --workers 1 --threads 1 --json"
        )
        events, our_time = timed(
            [str(Path(sys.argv[1]).resolve()), *flags.split(), *(f"--set={s}" for s in sys.argv[2:])], folder
        )
        flags = "supervised -input train.txt -output model -dim 64 -epoch 5 -lr 0.5 -thread 1 -verbose 0"
        _, their_time = timed(["fasttext", *flags.split()], folder)
        report, _ = timed(["fasttext", "test", "model.bin", "validation.txt"], folder)
    accuracy = json.loads(events.splitlines()[-1])["metrics"]["validation/accuracy"]
    print("| | Accuracy | Wall s | CPU s |\n|---|---|---|---|")
    print(f"| Lockstep | {accuracy:.3f} | {our_time} |\n| fastText | {report.split()[3]} | {their_time} |")


if __name__ == "__main__":
    main()
