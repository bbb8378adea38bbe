"""What River's, pandas' and SciPy's users hand in."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import make_blobs, make_pairs, make_products, make_records, taught
from river import compat, compose, preprocessing, stream
from scipy import sparse

from streamsim import (
    BatchGCosLA,
    BothSides,
    Embedder,
    FactoredGCosLA,
    GCosLA,
    KernelGCosLA,
    Matcher,
    RSWindow,
    TextGCosLA,
)
from streamsim._base.errors import DataWarning

LEFT, RIGHT, Y = make_pairs(200, p=3)
RECORDS = make_records(200)


def sha(model):
    return getattr(model, "learner", model)._model.fingerprint()


def frames(names):
    return tuple(pd.DataFrame(side, columns=names) for side in (LEFT, RIGHT))


def test_items_that_do_not_fit_the_model_draw_a_warning():
    with pytest.warns(DataWarning, match="no feature that the model knows|never learned"):
        taught(GCosLA(), (LEFT, RIGHT), Y).score_many(frames(list("abc")))
    with pytest.raises(ValueError, match="tuple of two pairs"):
        GCosLA().score_many(tuple(zip(LEFT[:2], RIGHT[:2], strict=True)))
    with warnings.catch_warnings(action="error"):
        taught(GCosLA(), frames(list("abc")), Y).score_many((LEFT, RIGHT))


def test_more_forms_of_a_batch_and_of_a_pair():
    expected = sha(taught(GCosLA(), (LEFT, RIGHT), Y))
    for batch, labels in [
        ((pd.Series(list(LEFT)), pd.Series(list(RIGHT))), Y[:, None]),
        ((sparse.csr_array(LEFT), sparse.csr_matrix(RIGHT)), pd.DataFrame(Y)),
        (list(zip(sparse.csr_array(LEFT), sparse.csr_matrix(RIGHT), strict=True)), Y),
        (tuple(zip(LEFT, RIGHT, strict=True)), Y),
    ]:
        assert sha(taught(GCosLA(), batch, labels)) == expected
    model, (left, right) = GCosLA(), frames(list("abc"))
    for x, y in stream.iter_pandas(
        left.add_prefix("left.").join(right.add_prefix("right.")), pd.Series(Y)
    ):
        model.learn_one(x, y)
    assert sha(model) == expected


@pytest.mark.parametrize(
    "model", [GCosLA(), BothSides(preprocessing.StandardScaler()) | GCosLA()], ids=str
)
def test_none_is_missing_and_nan_names_its_column(model):
    absent, none = (
        taught(model.clone(), [*RECORDS, ({"a": 1} | b, {"a": 2, "c": 1})], [*Y, 1])
        for b in ({}, {"b": None, "z": None})
    )
    assert absent.score_one(RECORDS[0]) == none.score_one(RECORDS[0])
    left, right = frames(["width", "height", "depth"])
    with pytest.raises(ValueError, match="'height' is NaN"):
        model.clone().learn_many((left.assign(height=np.nan), right), Y)


def test_a_clone_with_its_attributes_learns_as_it_says():
    model = taught(GCosLA(), RECORDS)
    clone = model.clone({"margin": 0.05}, include_attributes=True)
    model.mutate({"margin": 0.05})
    assert sha(taught(clone, RECORDS)) == sha(taught(model, RECORDS))
    with pytest.raises(ValueError, match="scale cannot change"):
        model.clone({"scale": "standard"}, include_attributes=True)


def test_rivers_and_scikit_learns_adapters():
    rows, classes = make_blobs(100)
    assert (
        compat.convert_river_to_sklearn(Embedder()).fit(rows, classes).instance_._model.seen == 100
    )
    pipeline = compose.Pipeline(BothSides(preprocessing.StandardScaler()), GCosLA(scale="none"))
    pipeline.learn_many((LEFT, RIGHT), Y)
    assert (pipeline.predict_many((LEFT, RIGHT)) == Y).mean() > 0.8
    batch = BatchGCosLA().fit(pd.DataFrame(rows, columns=list("abcd")), classes)
    assert len(batch.get_feature_names_out(list("abcd"))) == 5
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        batch.get_feature_names_out(list("abce"))


@pytest.mark.parametrize(
    ("model", "records"),
    [
        *(
            (m, RECORDS)
            for m in (GCosLA(), FactoredGCosLA(), KernelGCosLA(8), Matcher(), RSWindow(GCosLA()))
        ),
        *((m, make_products(200)) for m in (TextGCosLA(), Matcher())),
    ],
)
def test_weights(model, records):
    def after(weights):
        one, many = model.clone(), model.clone()
        for record, w in zip(records, weights, strict=True):
            one.learn_one(record, record["label"], w=w)
        many.learn_many(records, [record["label"] for record in records], w=weights)
        assert sha(one) == sha(many)
        return one

    assert sha(after([1] * 150 + [0] * 50)) == sha(taught(model.clone(), records[:150]))
    chances = [
        np.mean([learner.predict_proba_one(record)[True] for record in records])
        for learner in (after([w if r["label"] else 1 for r in records]) for w in (0.2, 1, 5))
    ]
    assert chances == sorted(set(chances))
    assert model.clone().debug_one(records[0]).startswith("similarity")
    with pytest.raises(ValueError, match="0 or more"):
        model.clone().learn_one(records[0], True, w=-1)
