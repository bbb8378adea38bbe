"""The engine's settings. The command line, the config file and the checkpoint derive from these.

A setting is an argument of the learner or of `RSWindow`, which hold the defaults and the checks.
This module imports nothing heavy, so that `--help` is quick.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

MOST_LOW_RANK_FEATURES = 32_768
WINDOW = 1000
MOST_WINDOW = 1_000_000
SNAPSHOT_EVERY = 10_000
LEARNERS = {  # By the name that `--learner` takes, and that it is saved under.
    "gcosla": "streamsim:GCosLA",
    "factored": "streamsim:FactoredGCosLA",
    "knn": "streamsim:KNNClassifier",
    "matcher": "streamsim:Matcher",
    "kernel": "streamsim:KernelGCosLA",
    "text": "streamsim:TextGCosLA",
}
SCALES = ("auto", "standard", "none")
CLUSTER_METHODS = ("sparse", "path", "density")
GRAPH_METRICS = ("cosine", "forest")


class Setting(NamedTuple):
    name: str
    kind: Callable[[str], Any] | Collection[str]
    help: str
    argument: str = ""  # Its name in Python, where that differs.


def number_or_auto(text: str) -> float | str:
    return text if text == "auto" else float(text)


LEARNER_SETTINGS = (
    Setting(
        "learner",
        LEARNERS,
        "Default: gcosla for numbers, matcher with text, factored with --rank, knn for items.",
    ),
    Setting("scale", SCALES, "Default: auto, which standardises all but sparse features."),
    Setting("margin", number_or_auto, "A pair's gap from the threshold. Default: auto."),
    Setting("slack", float, "How much of the margin a step may leave unmet."),
    Setting("max_step", float, "The largest step that one pair can cause."),
    Setting("threshold_rate", float, "How fast the threshold moves."),
    Setting("half_life", float, "Records after which an iterate's weight has halved."),
    Setting("average", ("recent", "uniform", "none"), "Which iterates the average favours."),
    Setting(
        "rule",
        ("corrected", "published", "standard", "symmetric"),
        "gcosla: corrected or published. knn: standard or symmetric.",
    ),
    Setting("rank", int, "Learn a low-rank correction, for wide embeddings."),
    Setting("landmarks", int, "The kernel learner's landmarks. Default: 256."),
    Setting("knn_neighbors", int, "Neighbours that vote on an item's class.", "n_neighbors"),
    Setting("knn_window", int, "Recent items among which they are found.", "window_size"),
    Setting("knn_step", float, "How fast labelled items teach the similarity.", "step"),
)

WINDOW_SETTINGS = (
    Setting("window", int, f"Recent items in a snapshot. Default: {WINDOW}.", "window_size"),
    Setting("window_time", float, "Keep items for this many seconds of event time."),
)

# These may change from one run to the next.
SNAPSHOT_SETTINGS = (
    Setting(
        "snapshot_every",
        int,
        f"Records learned between snapshots; 0 for no snapshots. Default: {SNAPSHOT_EVERY}.",
    ),
    Setting("snapshot_seconds", float, "Also take one for each such span of event time."),
    Setting("neighbors", int, "Neighbours of each item in the graph.", "n_neighbors"),
    Setting("clusters", int, "Clusters in a snapshot. Default: chosen each time.", "n_clusters"),
    Setting("cluster_method", CLUSTER_METHODS, "The affinity that spectral clustering cuts."),
    Setting("graph_metric", GRAPH_METRICS, "What finds the graph's neighbours."),
)

SETTINGS = LEARNER_SETTINGS + WINDOW_SETTINGS + SNAPSHOT_SETTINGS


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
