import pickle

import numpy as np
import pytest
from helpers import make_blobs, make_pairs
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from streamsim import BatchGCosLA, Embedder, KNNClassifier
from streamsim._compat.batch_neighbors import mine
from streamsim._models.matrices.affine_map import unit_rows


def noisy_blobs(n, seed=0):
    rows, classes = make_blobs(n, p=12, seed=seed, spread=0.8)
    rows[:, 3:] *= 6
    return rows, classes


def accuracy(model, rows, classes):
    right = 0
    for x, y in zip(rows, classes.tolist(), strict=True):
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    return right / len(rows)


@pytest.mark.parametrize("rule", ["standard", "symmetric"])
def test_learning_beats_plain_cosine(rule):
    data = noisy_blobs(1000)
    assert (
        accuracy(KNNClassifier(rule=rule, scale="none"), *data)
        > accuracy(KNNClassifier(rule=rule, step=0, scale="none"), *data) + 0.08
    )


def test_the_neighbours_are_the_most_similar_in_the_window_and_explain_the_vote():
    rows, classes = noisy_blobs(301)
    model = KNNClassifier(window_size=100, scale="standard")
    accuracy(model, rows[:300], classes[:300])
    neighbors, similarities = (
        model.neighbors_one(rows[300]),
        model.similarities(rows[300], rows[200:300]),
    )
    nearest = 200 + np.argsort(-similarities)[:5]
    assert [list(n.item.values()) for n in neighbors] == rows[nearest].tolist()
    np.testing.assert_allclose(
        [n.similarity for n in neighbors], similarities[nearest - 200], atol=1e-6
    )
    votes = np.bincount(classes[nearest], (2 - 2 * similarities[nearest - 200]) ** -0.5, 3)
    np.testing.assert_allclose(
        list(model.predict_proba_one(rows[300]).values()), votes / votes.sum(), atol=1e-5
    )


def test_the_symmetric_rule_hears_a_rare_class():
    models = [KNNClassifier(9, rule=rule, step=0) for rule in ("standard", "symmetric")]
    for model in models:
        for x, y in [([1, 0.5], "rare"), *(([1, -0.6 - i / 100], "common") for i in range(12))]:
            model.learn_one(x, y)
    assert [model.predict_one([1, 0]) for model in models] == ["common", "rare"]
    assert len(models[1].neighbors_one([1, 0])) == 10


def test_before_learning():
    model = KNNClassifier()
    assert (
        model.predict_one({"a": 1}),
        model.predict_proba_one({"a": 1}),
        model.neighbors_one([1]),
    ) == (None, {}, [])
    assert Embedder(unit_length=True).transform_one({"a": 3, "b": 4}) == pytest.approx(
        {"a": 0.6, "b": 0.8, "_constant": 0}
    )


@pytest.mark.parametrize(
    ("x", "y"), [([1, np.nan], "new"), ([1], "new"), ([1, 2], None), ([1, 2], np.nan), ([1, 2], [])]
)
def test_bad_input_changes_nothing(x, y):
    model = KNNClassifier()
    model.learn_one([0, 1], "a")
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"NaN|length|class"):
        model.learn_one(x, y)
    assert pickle.dumps(model) == before


def test_duplicates_with_clashing_labels_leave_a_sound_matrix():
    model, random = KNNClassifier(), np.random.default_rng(0)
    accuracy(model, random.integers(0, 2, (3000, 3)).astype(float), random.integers(0, 2, 3000))
    assert np.linalg.eigvalsh(model.matrix)[0] > 0
    assert np.trace(model.matrix) == pytest.approx(4)


@parametrize_with_checks(
    [BatchGCosLA(epochs=2), BatchGCosLA(epochs=2, slack=0, multi_class="ovr", step="factored")]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_grid_search():
    grid = {"rule": ["standard", "symmetric"], "multi_class": ["joint", "ovr"]}
    search = GridSearchCV(BatchGCosLA(epochs=3), grid, cv=3).fit(*load_iris(return_X_y=True))
    assert search.cv_results_["mean_test_score"].min() > 0.93


def test_batch_learning_beats_plain_cosine_whole_or_in_parts():
    (rows, classes), test = noisy_blobs(300), noisy_blobs(300, seed=1)
    plain = (
        BatchGCosLA(max_step=1e-9, slack=0, epochs=1, scale="none").fit(rows, classes).score(*test)
    )
    parts = BatchGCosLA(scale="none")
    for part in np.split(np.arange(300), 3):
        parts.partial_fit(rows[part], classes[part], classes=[0, 1, 2])
    whole = BatchGCosLA(scale="none").fit(rows, classes)
    assert min(whole.score(*test), parts.score(*test)) > plain + 0.05
    np.testing.assert_allclose(np.linalg.norm(whole.transform(rows), axis=1), 1)
    with pytest.raises(ValueError, match="not among the classes"):
        parts.partial_fit(rows[:1], [9])


def test_batch_on_pairs():
    left, right, y = make_pairs(1000)
    pairs, y = np.stack([left, right], axis=1), np.where(y, 1, -1)
    for model in (
        BatchGCosLA(epochs=3).fit(pairs[:700], y[:700]),
        BatchGCosLA().partial_fit(pairs[:700], y[:700]),
    ):
        assert model.score(pairs[700:], y[700:]) > 0.82
        assert model.transform(left).shape == (1000, 5)


def test_the_average_is_of_the_last_q_matrices():
    rows, classes = noisy_blobs(60)
    last, many = (
        BatchGCosLA(average_last=q, epochs=1, slack=0).fit(rows, classes).learners_[0]
        for q in (1, 300)
    )
    np.testing.assert_allclose(last.matrix, last.current_matrix)
    np.testing.assert_allclose(many.current_matrix, last.current_matrix)
    assert many._model.get("averaged") == 300
    assert not np.allclose(many.matrix, many.current_matrix)


def test_mining_takes_the_nearest_of_each_kind():
    angles = np.array([0, 0.1, 0.3, 0.35, 1])
    pairs = mine(
        unit_rows(np.column_stack([np.cos(angles), np.sin(angles)])), np.array([0, 0, 0, 1, 1]), 1
    )
    assert sorted(pairs[pairs[:, 0] == 2].tolist()) == [[2, 1, 1], [2, 3, 0]]
    assert len(pairs) == 10
