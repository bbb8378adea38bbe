"""The compiled rules, held to the dense reference."""

import numpy as np
import pytest
from helpers import make_pairs
from hypothesis import given
from hypothesis import strategies as st
from reference import gcosla as reference
from sklearn.metrics import log_loss, roc_auc_score

from streamsim import FactoredGCosLA, GCosLA
from streamsim._kernels.learning import psd_projection as projection
from streamsim._kernels.linalg import unfold

LEARNERS = pytest.mark.parametrize("kind", [GCosLA, FactoredGCosLA])
seeds = st.integers(0, 2**32)


def awkward_pairs(seed, p, n, positive_rate=0.5):
    """Pairs at wild scales and near a subspace, with some parallel, zero or sparse."""
    random = np.random.default_rng(seed)
    shape = random.normal(size=(p, p)) * np.logspace(0, -random.uniform(0, 4), p)
    for _ in range(n):
        x, z = random.normal(size=(2, p)) @ shape.T * 10.0 ** random.integers(-100, 100, (2, 1))
        case = random.integers(20)
        z = [-3 * x, 0 * z, z * (random.random(p) < 0.5)][case] if case < 3 else z
        yield x, z, 1 if random.random() < positive_rate else -1


@pytest.mark.parametrize(
    ("kind", "dense"), [(GCosLA, reference.Corrected), (FactoredGCosLA, reference.Factored)]
)
@given(
    seed=seeds,
    p=st.sampled_from([2, 3, 7, 20, 50]),
    margin=st.sampled_from([0.05, 0.3, 0.9]),
    max_step=st.sampled_from([0.1, 0.3, 1.0]),
    positive_rate=st.sampled_from([0.02, 0.5, 0.98]),
)
def test_each_step_matches_the_reference(kind, dense, seed, p, margin, max_step, positive_rate):
    settings = {"margin": margin, "max_step": max_step, "half_life": 20}
    settings |= {"slack": margin / 2 * (seed % 2)} if kind is GCosLA else {}
    model, expected = kind(**settings, scale="none"), dense(p, **settings)
    for x, z, y in awkward_pairs(seed, p, 250, positive_rate):
        if abs(y * (expected.b - reference.similarity(expected.A, x, z)) + margin) < 1e-9:
            continue  # The loss is at its hinge, where rounding decides if there is a step.
        model.learn_one((x, z), y)
        expected.learn(x, z, y)
        assert np.abs(model.current_matrix - expected.A).max() < 1e-8
        assert np.abs(model.matrix - expected.mean).max() < 1e-8
        assert model._model.get("b") == pytest.approx(expected.b, abs=1e-8)
        assert np.linalg.eigvalsh(model.current_matrix)[0] > -1e-9
        expected.A = model.current_matrix + (1e-13 * np.eye(p) if kind is FactoredGCosLA else 0)
    assert model.similarity(x, z) == pytest.approx(
        reference.similarity(expected.mean, x, z), abs=1e-6
    )


@given(seed=seeds, slack=st.sampled_from([0.0, 0.2]))
def test_the_published_rule_follows_the_paper(seed, slack):
    model, A, b = GCosLA(0.3, slack, scale="none", rule="published"), np.eye(5), 0.0
    for x, z, y in zip(*make_pairs(15, 5, seed), strict=True):
        model.learn_one((x, z), y)
        A, b = reference.published_step(A, b, x, z, 1 if y else -1, 0.3, slack)
        assert np.abs(model.current_matrix - A).max() < 1e-8 * np.abs(A).max()
        assert model._model.get("b") == pytest.approx(b, abs=1e-8)
        A = model.current_matrix


def test_the_published_rule_says_when_it_overflows():
    model = GCosLA(rule="published", margin=0.9, scale="none")
    left, right, y = make_pairs(5000, 3)
    with pytest.raises(OverflowError, match="published rule"):
        model.learn_many((left * 1e3, right * 1e-3), y)
    assert np.isfinite(model.matrix).all()


def test_the_projection_is_found_by_lanczos_and_not_by_its_fallback():
    random, p, needed = np.random.default_rng(0), 30, 0
    for _ in range(50):
        basis = np.linalg.qr(random.normal(size=(p, p)))[0]
        A = (basis * np.r_[np.full(3, 1e-6), random.uniform(0.01, 2, p - 3)]) @ basis.T
        u, w = random.normal(size=(2, p)) * 0.03
        M, v = np.linalg.inv(A + 1e-3 * np.eye(p)), np.empty(p)
        weight = -1 / (1 + u @ M @ u)
        mu = projection._lanczos(
            M, 1e-3, M @ u, weight, w, M @ w + weight * (u @ M @ w) * (M @ u), v
        )
        assert mu == pytest.approx(
            max(0, -np.linalg.eigvalsh(A + np.outer(u, u) - np.outer(w, w))[0]), abs=1e-10
        )
        needed += mu > 0
    assert needed > 25


def test_a_spoilt_inverse_falls_back_on_lapack():
    model = GCosLA(max_step=5.0, scale="none")
    model.learn_one(([1.0, 0, 0], [1.0, 0.1, 0]), False)
    model._model.matrices[2] *= 40
    before, u, w = model.current_matrix, np.array([0.1, 0, 0.2]), np.array([1.5, 1.5, 0.5])
    projection.move_and_project(model._model.scalars[0], model._model.matrices, u, w)
    expected = reference.project_psd(before + np.outer(u, u) - np.outer(w, w))
    np.testing.assert_allclose(model.current_matrix, 3 * expected / np.trace(expected), atol=1e-10)
    shifted = model.current_matrix + model._model.get("sigma") * np.eye(3)
    np.testing.assert_allclose(unfold(model._model.matrices[2]) @ shifted, np.eye(3), atol=1e-8)


def test_a_rank_that_holds_everything_gives_the_full_rule():
    left, right, y = make_pairs(90, 6)
    low, full = FactoredGCosLA(rank=7), FactoredGCosLA(average="none")
    for model in low, full:
        model.learn_many((left, right), y)
    assert low._model.get("updates") > 14  # So the factors were truncated on the way.
    np.testing.assert_allclose(7 * low.matrix / np.trace(low.matrix), full.matrix, atol=1e-8)
    np.testing.assert_allclose([*low._model.weights().values()], low.matrix.diagonal()[:6])


def test_a_low_rank_learns_wide_items_in_little_memory():
    left, right, y = make_pairs(600, 5000)
    left[:, 0] *= 30
    right[:, 0] *= 30
    model = FactoredGCosLA(rank=8, scale="none")
    model.learn_many((left, right), y)
    assert model._model.matrices.size == 2 * 16 * 5000
    assert model._model._diagonal().argmax() == 0
    np.testing.assert_allclose(
        model.similarities(left[0], right[:3])[0], model.similarity(left[0], right[0])
    )


@LEARNERS
def test_averages(kind):
    uniform, last, iterates = kind(average="uniform"), kind(average="none"), []
    for x, z, y in zip(*make_pairs(50), strict=True):
        uniform.learn_one((x, z), y)
        last.learn_one((x, z), y)
        iterates.append(uniform.current_matrix)
    np.testing.assert_allclose(uniform.matrix, np.mean(iterates, axis=0), atol=1e-12)
    np.testing.assert_allclose(last.matrix, iterates[-1], atol=1e-12)


@LEARNERS
def test_probabilities_are_calibrated(kind):
    left, right, y = make_pairs(9000)
    y = y & (np.random.default_rng(1).random(len(y)) < 0.6)
    model = kind()
    model.learn_many((left[:6000], right[:6000]), y[:6000])
    q = np.array(
        [
            model.predict_proba_one(pair)[True]
            for pair in zip(left[6000:], right[6000:], strict=True)
        ]
    )
    assert q.mean() == pytest.approx(y[6000:].mean(), abs=0.03)
    assert log_loss(y[6000:], q) < 0.8 * log_loss(y[6000:], np.full(len(q), q.mean()))


@LEARNERS
def test_a_long_run_of_one_label_never_turns_probabilities_around(kind):
    left, right, _ = make_pairs(5000)
    model = kind()
    model.learn_many((left, left + right / 5), np.zeros(5000))
    x = left[0]
    assert model.predict_proba_one((x, x))[True] > model.predict_proba_one((x, -x))[True]


@pytest.mark.parametrize(
    "model",
    [GCosLA(), FactoredGCosLA(), FactoredGCosLA(rank=4)],
    ids=["gcosla", "factored", "rank"],
)
def test_an_abrupt_drift_after_a_long_stream_is_followed(model):
    left, right, y = make_pairs(200_000, 8)
    model.learn_many((left, right), y)
    left, right, y = make_pairs(18_000, 8, seed=1, decisive=5)
    areas = []
    for learner in model, model.clone():
        learner.learn_many((left[:14_000], right[:14_000]), y[:14_000])
        areas.append(roc_auc_score(y[14_000:], learner.score_many((left[14_000:], right[14_000:]))))
    assert areas[0] > areas[1] - 0.02 > 0.9
