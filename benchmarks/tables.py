"""Tables II and III of the gCosLA paper.

Each of five folds holds out 20% of the rows. Inside the rest, the slack is chosen on one validation
split and k (1 or 3) on another; so is raw against standardised, for "Ours, chosen".
"""

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from streamsim import BatchGCosLA

from .common import labelled, table

# The paper's kNN-A column.
TABLE_II = {
    "soybean": 1.0,
    "iris": 0.987,
    "letter": 0.994,
    "balance": 0.986,
    "wine": 0.933,
    "ionosphere": 0.907,
    "glass": 0.905,
    "pima": 0.664,
    "liver": 0.691,
}
TABLE_III = {"balance": 0.976, "wine": 0.880, "iris": 0.973}
METHODS = {  # Whether it standardises, and the model.
    "Published rule": (False, lambda: BatchGCosLA(step="published", epochs=1, scale="none")),
    "Ours, raw": (False, lambda: BatchGCosLA(scale="none")),
    "Ours, standardised": (True, lambda: BatchGCosLA(scale="none")),
    "Cosine": (False, lambda: KNeighborsClassifier(metric="cosine")),
    "Euclidean, standardised": (True, KNeighborsClassifier),
}
KS = 3, 1


def accuracies(method, X, y, train, test, **settings):
    """The accuracy for each k, and the model."""
    standardise, make = METHODS[method]
    X = StandardScaler().fit(X[train]).transform(X) if standardise else X
    model = make()
    try:
        model.set_params(**settings).fit(X[train], y[train])
    except OverflowError:
        return np.full(len(KS), np.nan), model
    return np.array([model.set_params(n_neighbors=k).score(X[test], y[test]) for k in KS]), model


def one_fold(X, y, train, test, inner_folds):
    validated, tested = {}, {}
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(train, y[train]))[
        :inner_folds
    ]
    for method in METHODS:
        scores, model = accuracies(method, X, y, train, test)
        settings = {"slack": model.slack_} if hasattr(model, "slack_") else {}
        validation = np.mean(
            [accuracies(method, X, y, train[a], train[b], **settings)[0] for a, b in splits], axis=0
        )
        validated[method], tested[method] = validation.max(), scores[validation.argmax()]
    return [*tested.values(), tested[max(["Ours, raw", "Ours, standardised"], key=validated.get)]]


def row(name, paper, one_against_rest, seeds):
    X, y = labelled(name)
    if name == "letter":  # 26 problems of 20,000 rows would take hours.
        X, y = X[:2500], y[:2500]
    targets = [y == c for c in np.unique(y)] if one_against_rest and y.max() > 1 else [y]
    folds = [
        fold
        for seed in range(seeds)
        for fold in list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))[
            : 1 if name == "letter" else 5
        ]
    ]
    work = (
        delayed(one_fold)(X, target, *fold, 1 if one_against_rest else 5)
        for fold in folds
        for target in targets
    )
    found = np.array(Parallel(-1)(work)).reshape(len(folds), len(targets), -1).mean(axis=1)
    cells = (
        "overflows"
        if np.isnan(c).any()
        else f"{c.mean():.3f} ± {c.std(ddof=1) / len(c) ** 0.5:.3f}"
        for c in found.T
    )
    return name, paper, *cells


def run():
    header = ["Set", "Paper", *METHODS, "Ours, chosen"]
    table(
        "Table III: multiclass accuracy, 5 × 5 folds",
        header,
        (row(*entry, False, 5) for entry in TABLE_III.items()),
    )
    table(
        "Table II: mean accuracy of each class against the rest, 3 × 5 folds",
        header,
        (row(*entry, True, 3) for entry in TABLE_II.items()),
    )
