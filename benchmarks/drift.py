"""Change in a stream: false alarms, what is found beside two peers, and recovery."""

import copy
from collections import Counter
from unittest import mock

import numpy as np
from river import drift
from scipy import stats
from sklearn.metrics import roc_auc_score

from streamsim import FactoredGCosLA, GCosLA, KernelGCosLA, Matcher, TextGCosLA
from streamsim._engine.engine import Engine
from streamsim._feeding.challenger import Challenger
from streamsim._inputs.records import Columns, Rows

from . import common
from .common import PAIR_SETS, labelled, table

WINDOW, TRIALS = 1000, 10
WITH_CLASSES = "insects-gradual", "optdigits", "segment", "waveform", "letter"
RECOVERED = (  # The challenger was designed on the first two groups, and not on the last.
    ("letter", "segment", "optdigits"),
    ("usps", "waveform", "magic", "spambase", "insects-gradual"),
    ("weather", "elec2", "outdoor", "balance"),
)
LEARNERS = GCosLA, FactoredGCosLA, KernelGCosLA, Matcher, TextGCosLA


def snapshots(rows, labels, every):
    """Of items or pairs, as `replay` takes them."""
    names = tuple(f"f{j}" for j in range(rows.shape[-1]))
    rows = rows.reshape(len(rows), -1, len(names))
    engine = Engine({"snapshot_every": every} | ({"learner": "knn"} if rows.shape[1] == 1 else {}))
    found = engine.apply([Columns.anonymous(names, Rows.numeric(rows), labels)]).snapshots
    return found + engine.finish()


def pairs_of(classes, count, random, chances=None):
    """Over half are of one class. Each item is drawn with its chance."""
    left, right = random.choice(len(classes), (2, count), p=chances)
    for own in np.unique(classes):
        places = np.flatnonzero((classes[left] == own) & (random.random(count) < 0.5))
        right[places] = random.choice(np.flatnonzero(classes == own), len(places))
    return np.column_stack([left, right]), classes[left] == classes[right]


def steady_streams():
    random = np.random.default_rng(0)
    for path in sorted((common.DATA / "streams").iterdir()):
        X, y = labelled(name := path.name.partition(".")[0])
        order = random.permutation(len(X))[:20_000]
        yield "Shuffled streams", name, X[order], y[order], 500
    for name in PAIR_SETS[:7]:
        X, y = labelled(name)
        pairs, labels = pairs_of(y, 15_000, random)
        yield "Steady draws of pairs", name, X[pairs], labels, 500
        yield "The same, in windows that overlap by 80%", name, X[pairs[:3000]], labels[:3000], 100
        pairs[:, 0] = pairs[::5, 0].repeat(5)
        runs = X[pairs], y[pairs[:, 0]] == y[pairs[:, 1]]
        yield "The same, with each left item in five pairs running", name, *runs, 500


def false_alarms():
    spoke, taken, worst = Counter(), Counter(), {}
    for kind, name, rows, labels, every in steady_streams():
        said = [own.changed or bool(own.events) for own in snapshots(rows, labels, every)]
        spoke[kind], taken[kind] = spoke[kind] + sum(said), taken[kind] + len(said)
        worst[kind] = max(worst.get(kind, ()), (np.mean(said), f"{sum(said)} of {len(said)}", name))
    for kind, count in taken.items():
        yield kind, f"{spoke[kind]} of {count}", "{1}, {2}".format(*worst[kind]) * bool(spoke[kind])


def changed_streams(X, y, random, sides):
    """Of items or pairs: three steady windows and a changed one, their labels, and what changed."""

    def windows(*chances):
        parts = [pairs_of(y, WINDOW // sides, random, own / own.sum()) for own in chances]
        pairs, labels = map(np.concatenate, zip(*parts, strict=True))
        return (X[pairs], labels) if sides == 2 else (X[pairs[:, 0]], y[pairs[:, 0]])

    is_new = y == (new := random.integers(y.max() + 1))
    tenth = np.where(is_new, 0.1 / is_new.sum(), 0.9 / (~is_new).sum())
    yield "A new class", *windows(*[~is_new] * 3, tenth), str(new)
    (rows, labels), j = windows(*[np.ones(len(y))] * 4), random.choice(np.flatnonzero(X.std(0)))
    rows[-WINDOW // sides :, ..., j] += X[:, j].std()
    yield "A shifted feature", rows, labels, f"f{j}"


def ks(X):
    """The largest distance between the last two windows, over the features."""
    return stats.ks_2samp(X[-2 * WINDOW : -WINDOW], X[-WINDOW:], method="asymp").statistic.max()


def adwin(X, delta):
    """Whether any standardised feature's detector rings within the last window."""
    X = X[-2 * WINDOW :]
    for column in ((X - X[:WINDOW].mean(0)) / np.maximum(X[:WINDOW].std(0), 1e-9)).T.tolist():
        detector = drift.ADWIN(delta)
        for place, value in enumerate(column):
            detector.update(value)
            if place >= WINDOW and detector.drift_detected:
                return True
    return False


def peers(X, random):
    """Each is set, on 100 steady draws of this data, to one false alarm among them."""
    steady = [X[random.integers(len(X), size=2 * WINDOW)] for _ in range(100)]
    limit = sorted(map(ks, steady))[-2]

    def is_quiet(delta):
        alarms = (own for own in steady if adwin(own, delta))
        return next(alarms, None) is None or next(alarms, None) is None

    delta = next(filter(is_quiet, 10.0 ** -np.arange(1, 30)), 1e-30)
    return lambda own: (ks(own) > limit, adwin(own, delta))


def detections():
    found, random = {}, np.random.default_rng(1)
    for name in WITH_CLASSES:
        X, y = labelled(name)
        rivals = peers(X, random)
        for _ in range(TRIALS):
            both = (changed_streams(X, y, random, sides) for sides in (1, 2))
            for (kind, items, classes, what), (_, *pairs, _) in zip(*both, strict=True):
                last = snapshots(items, classes, WINDOW)[-1]
                is_named = what in (own["name"] for own in last.differences)
                of_pairs = snapshots(*pairs, WINDOW // 2)[-1].changed
                found.setdefault(kind, []).append(
                    [last.changed, is_named, of_pairs, *rivals(items)]
                )
    for kind, rows in found.items():
        yield kind, *(f"{count} of {len(rows)}" for count in np.sum(rows, axis=0))


def worded(items):
    """As text: a word for each feature, which says its third."""
    levels = stats.rankdata(items, axis=0) * 3 // (len(items) + 1)
    words = np.random.default_rng(0).choice(
        list("abcdefghijklmnopqrstuvwxyz"), (items.shape[1], 3, 6)
    )
    words = np.apply_along_axis("".join, 2, words)
    return np.array([" ".join(words[range(len(row)), row]) for row in levels.astype(int)], object)


class Stream:
    """Pairs of a set's items, and the same after its features have changed places."""

    def __init__(self, name, kind):
        (X, y), self.random = labelled(name), np.random.default_rng(0)
        halves = np.array_split(self.random.permutation(len(X))[:10_000], 2)
        self.train, self.test = (
            np.column_stack([half[pairs], labels])
            for half, count in zip(halves, (9000, 4000), strict=True)
            for pairs, labels in [pairs_of(y[half], count, self.random)]
        )
        items = stats.zscore(X[:, X.std(0) > 0])
        moved = items[:, self.random.permutation(items.shape[1])]
        self.old, self.new = map(worded if kind is TextGCosLA else np.array, (items, moved))

    def sides(self, items, pairs):
        return tuple(list(items[side]) if items.ndim == 1 else items[side] for side in pairs.T[:2])

    def teach(self, model, items, span, at_random=False):
        pairs = self.train[span]
        labels = self.random.integers(2, size=len(pairs)) if at_random else pairs[:, 2]
        model.learn_many(self.sides(items, pairs), labels)
        return model

    def auc(self, model, items):
        return roc_auc_score(self.test[:, 2], model.score_many(self.sides(items, self.test)))


def aucs(kind, name):
    """When steady, 1,000 pairs after a change, and after 1,000 random labels."""
    stream, later = Stream(name, kind), range(8000, 9000)
    steady = stream.teach(kind(), stream.old, range(8000))
    changed = stream.teach(copy.deepcopy(steady), stream.new, later)
    misled = stream.teach(copy.deepcopy(steady), stream.old, later, at_random=True)
    fresh = stream.auc(stream.teach(kind(), stream.new, later), stream.new)
    own = stream.auc(changed, stream.new)
    return stream.auc(steady, stream.old), fresh - own, stream.auc(misled, stream.old)


def recoveries(*names):
    for kind in LEARNERS:
        ours = np.array([aucs(kind, name) for name in names])
        with mock.patch.object(Challenger, "_is_high", return_value=False):
            alone = np.array([aucs(kind, name) for name in names])
        steady, _, misled = (alone - ours).max(axis=0)
        yield f"`{kind.__name__}`", ours[:, 1].max(), alone[:, 1].max(), misled, steady


def run():
    header = ["Stream", "Snapshots with a change or an event", "The worst set"]
    table("False alarms", header, false_alarms())
    header = ["Change", "Found", "Named", "Found among pairs", "Kolmogorov-Smirnov", "ADWIN"]
    table("Changes found in the next snapshot", header, detections())
    header = ["Learner", "Behind a new model", "The same, with no challenger"]
    header += ["Further cost of random labels", "Cost when steady"]
    for names in RECOVERED:
        table(f"AUC, on the worst of {', '.join(names)}", header, recoveries(*names))
