"""The peers, each as a function from scaled training pairs to a scorer of scaled pairs."""

import warnings

import numpy as np
from metric_learn import ITML
from river import linear_model, optim
from sklearn.metrics import roc_auc_score
from vowpalwabbit import Workspace


def vw_lines(left, right, labels=None):
    marks = [""] * len(left) if labels is None else np.where(labels, "1", "-1")
    template = " ".join(f"{j}:%.6g" for j in range(left.shape[1]))
    return [
        f"{y} |l {template % tuple(x)} |r {template % tuple(z)}"
        for x, z, y in zip(left, right, marks, strict=True)
    ]


def vw_workspace(rate=0.5, *more):
    return Workspace(
        arg_list=[
            "--quiet",
            "-q",
            "lr",
            "-b",
            "22",
            "--loss_function",
            "logistic",
            "-l",
            str(rate),
            *more,
        ]
    )


def vowpal_wabbit(left, right, labels, rate):
    workspace = vw_workspace(rate)
    for line in vw_lines(left, right, labels):
        workspace.learn(line)
    return lambda left, right: list(map(workspace.predict, vw_lines(left, right)))


def pair_features(left, right):
    return [
        dict(enumerate(row)) for row in np.hstack([left * right, np.abs(left - right)]).tolist()
    ]


def river_logistic(left, right, labels, rate):
    model = linear_model.LogisticRegression(optim.SGD(rate))
    for x, y in zip(pair_features(left, right), labels.tolist(), strict=True):
        model.learn_one(x, bool(y))
    return lambda left, right: [
        model.predict_proba_one(x)[True] for x in pair_features(left, right)
    ]


def itml(left, right, labels, gamma):
    """A batch method whose time grows with pairs × passes × p², so it gets the last 2,000 pairs."""
    distinct = np.flatnonzero(np.linalg.norm(left - right, axis=1) > 1e-6)[-2000:]
    with warnings.catch_warnings(action="ignore"):
        model = ITML(gamma=gamma, max_iter=20 if left.shape[1] < 100 else 5)
        model.fit(np.stack([left, right], axis=1)[distinct], np.where(labels[distinct], 1, -1))
    return lambda left, right: -np.linalg.norm((left - right) @ model.components_.T, axis=1)


def tuned(method, values, left, right, labels):
    """Choose a setting on the last fifth of the training pairs, then learn from all of them."""
    cut = len(labels) * 4 // 5

    def quality(value):
        scorer = method(left[:cut], right[:cut], labels[:cut], value)
        return roc_auc_score(labels[cut:], scorer(left[cut:], right[cut:]))

    return method(left, right, labels, max(values, key=quality))


PEERS = {
    "Vowpal Wabbit `-q`": (vowpal_wabbit, [0.01, 0.05, 0.25, 1, 4]),
    "River logistic": (river_logistic, [0.0003, 0.002, 0.01, 0.05]),
    "ITML": (itml, [0.01, 0.1, 1]),
}
