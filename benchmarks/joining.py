"""The memory of pairs that wait for their labels."""

import tempfile
from pathlib import Path

from .common import COMMAND, json_records, measured, synthetic, table


def unanswered(folder, count):
    with (path := folder / "pairs.jsonl").open("w") as file:
        for i, record in enumerate(json_records(synthetic(count, 16))):
            file.write(f'{record.rpartition(",")[0]}, "pair_id": {i}}}\n')
    flags = "--join-on", "pair_id", "--join-size", 50_000, "--state", folder / str(count)
    return measured(COMMAND, "replay", path, *flags)


def answered(folder, count):
    """The pairs that `unanswered` wrote last, and then all their labels."""
    labels = folder / "labels.csv"
    labels.write_text("pair_id,label\n" + "".join(f"{i},{i % 3 % 2}\n" for i in range(count)))
    flags = "--join-on", "pair_id", "--state", folder / "whole"
    return measured(COMMAND, "replay", folder / "pairs.jsonl", labels, *flags)


def run():
    with tempfile.TemporaryDirectory() as folder:
        _, small, large = (unanswered(Path(folder), n) for n in (10, 200_000, 1_000_000))
        seconds, peak = answered(Path(folder), 1_000_000)
    table(
        "A million pairs, then their labels",
        ["Seconds", "Peak MB"],
        [(f"{seconds:.0f}", f"{peak:.0f}")],
    )
    row = f"{large[0] / small[0]:.1f}×", f"{large[1]:.0f}", f"{large[1] / small[1]:.2f}×"
    table("A million unlabelled pairs against 200,000", ["Time", "Peak MB", "Peak memory"], [row])
