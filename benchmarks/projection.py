"""What an update costs, beside the eigendecomposition that it replaces."""

import numpy as np
from threadpoolctl import threadpool_limits

from streamsim import GCosLA
from streamsim._learners.base import trainer_of

from .common import seconds, synthetic, table


def costs(p):
    """All of learning's time, scoring and averaging included, is put down to the updates."""
    data = synthetic(8000, p)
    model = data.teach(GCosLA(), data.train[:2000])
    updates = []
    for part in np.split(data.train[2000:], 3):
        before, sides = trainer_of(model).model.get("updates"), data.sides(part)
        elapsed = seconds(lambda sides=sides, part=part: model.learn_many(sides, part[:, 2]))
        updates.append(elapsed / (trainer_of(model).model.get("updates") - before))
    with threadpool_limits(1):
        return min(updates), seconds(lambda A=model.current_matrix: np.linalg.eigh(A), 10)


def run():
    found = {p: costs(p) for p in (16, 64, 128, 256, 384)}
    rows = (
        (p, f"{1e6 * ours:,.1f}", f"{1e6 * full:,.0f}", f"{full / ours:.0f}×")
        for p, (ours, full) in found.items()
    )
    table("An update of GCosLA", ["Features", "µs", "`eigh`, µs", "Ratio"], rows)
    sizes = [p for p in found if p >= 64]
    slope = np.polyfit(np.log(sizes), np.log([found[p][0] for p in sizes]), 1)[0]
    print(f"\nThe log-log slope from 64 to 384 features is {slope:.2f}.")
