import copy
import math
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any, cast

import numpy as np
from river import base, compose, preprocessing

from .._base import checks
from .._base.locking import locked
from .._base.pickling import Pickled
from .._base.types import Pair
from .._inputs.pair_tables import Pairs
from .._inputs.pairs import pair_sides
from .._learners.pair_base import PairLearner
from .._learners.wrapping import Space, Wrapping, learn_singly, parts_of


class BothSides(Pickled, base.Transformer):
    """Apply one River transformer to both items of a pair.

    Both sides share the transformer, so an item stays identical to itself. It learns from the left
    item, then from the right. NaN is refused wherever the transformer would learn from it,
    because one ruins a scaler for good.

    Parameters
    ----------
    transformer
        An unsupervised transformer or a function, or a pipeline or union of them. It is given
        dicts: an array becomes `{0: …, 1: …}`.

    Examples
    --------
    >>> from river import preprocessing
    >>> from streamsim import BothSides
    >>> scaler = BothSides(preprocessing.StandardScaler())
    >>> pair = {"left": {"size": 10}, "right": {"size": 30}, "note": "kept"}
    >>> scaler.learn_one(pair)
    >>> scaler.transform_one(pair)
    {'left': {'size': -1.0}, 'right': {'size': 1.0}, 'note': 'kept'}

    """

    _fails_on_none: frozenset[Any] = frozenset()  # Names, which need not be tried again.

    def __init__(self, transformer: Any) -> None:
        if isinstance(transformer, FunctionType | list):
            transformer = compose.Pipeline(transformer)[0]
        if not hasattr(transformer, "transform_one") or transformer._supervised:
            raise TypeError(f"BothSides takes an unsupervised transformer, not {transformer}")
        self.transformer = transformer
        self._length: int | None = None
        self._accepted: set[tuple[Any, type]] = set()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"transformer": preprocessing.StandardScaler()}

    def __str__(self) -> str:
        return f"BothSides({self.transformer})"

    def __or__(self, other: Any) -> compose.Pipeline:
        steps = other.steps.items() if isinstance(other, compose.Pipeline) else [other]
        return PairPipeline(self, *steps)

    def learn_one(self, x: Pair) -> None:
        """Teach the transformer both items."""
        items, self._length = self._items(x)
        for item in items:
            self.transformer.learn_one(item)

    def learn_many(self, X: Any) -> None:
        """Teach it a batch, given as for `GCosLA.learn_many`, once all of that is found valid."""
        pairs = Pairs(X).items()
        self.transform_many(pairs)
        for pair in pairs:
            self.learn_one(pair)

    def transform_one(self, x: Pair) -> dict[Any, Any]:
        """The pair with both items transformed, and its other keys as they were."""
        left, right = map(self.transformer.transform_one, self._items(x)[0])
        return {**(x if isinstance(x, Mapping) else {}), "left": left, "right": right}

    def transform_many(self, X: Any) -> list[dict[Any, Any]]:
        """Transform a batch, given as for `GCosLA.learn_many`, into a list of pairs."""
        pairs = Pairs(X).items()
        vectors = [item for pair in pairs for item in pair if not isinstance(item, Mapping | str)]
        for vector in vectors:
            checks.length(len(checks.vector(vector)), len(vectors[0]))
        return list(map(self.transform_one, pairs))

    def _items(self, pair: Pair) -> tuple[list[Any], int | None]:
        """Both items, valid and ready for the transformer, and the length that vectors have."""
        items: list[Any] = list(pair_sides(pair))
        length = self._length
        for side, item in enumerate(items):
            if type(item) is dict or isinstance(item, Mapping):
                items[side] = self._checked(item)
            elif isinstance(item, str):
                self._try_out(item, {(None, str)})
            else:
                items[side] = dict(enumerate(checks.vector(item)))
                length = length or len(item)
                checks.length(len(item), length)
        return items, length

    def _checked(self, item: Mapping[Any, Any]) -> Mapping[Any, Any]:
        try:
            if math.hypot(*item.values()) <= checks.LARGEST:
                return item
        except (TypeError, OverflowError):
            pass
        others, gaps = set(), {name: None for name, value in item.items() if value is None}
        item = {name: value for name, value in item.items() if name not in gaps}
        for name, value in item.items():
            if not isinstance(value, int | float | np.number):
                others.add((name, type(value)))
            elif not abs(cast(float, value)) <= checks.LARGEST and self._learns_from(name, item):
                checks.feature_value(name, value)
        self._try_out(item, others)
        return item | {name: None for name in gaps if self._takes_none(name, item)}

    def _untaught(self) -> Any:
        """A transformer to try things on. River's own clone of an imputer shares its statistics."""
        return copy.deepcopy(self.transformer.clone())

    def _takes_none(self, name: Any, item: dict[Any, Any]) -> bool:
        """Whether the transformer fills in a None, or passes it on. Else it gets no such key."""
        if (name, type(None)) not in self._accepted and name not in self._fails_on_none:
            clone = self._untaught()
            try:
                for value in 1.0, None:
                    clone.learn_one(item | {name: value})
                if name in clone.transform_one(item | {name: None}):
                    self._accepted.add((name, type(None)))
            except TypeError:
                self._fails_on_none |= {name}
            except (ArithmeticError, AttributeError, KeyError, ValueError):
                pass  # The cause may be another of this item's gaps.
        return (name, type(None)) in self._accepted

    def _learns_from(self, name: Any, item: dict[Any, Any]) -> bool:
        """Whether a feature's value changes how later items are transformed. Clones show it."""
        if (name, float) in self._accepted:
            return False
        usable = {n: 1.0 if isinstance(v, float | np.floating) else v for n, v in item.items()}
        results = []
        for value in 2.0, -3.0, item[name]:
            clone = self._untaught()
            try:
                clone.learn_one(usable | {name: 1.0})
                clone.learn_one(usable | {name: value})
                results.append(clone.transform_one(usable | {name: 0.5}))
            except (ArithmeticError, AttributeError, TypeError, ValueError):
                return True
        if results[0] == results[1] == results[2]:
            self._accepted.add((name, float))
        return (name, float) not in self._accepted

    def _try_out(self, item: Any, kinds: set[tuple[Any, type]]) -> None:
        """Text suits an encoder but not a scaler, so a new kind of value meets a clone first."""
        if kinds <= self._accepted:
            return
        clone = self._untaught()
        try:
            clone.learn_one(item)
            result = clone.transform_one(item)
        except (TypeError, AttributeError) as error:
            names = sorted(str(name) for name, _ in kinds - self._accepted if name is not None)
            what = f"feature {', '.join(map(repr, names))}" if names else checks.brief(item)
            raise ValueError(f"{what} is not a number, which {self.transformer} needs") from error
        if all(isinstance(value, int | float | np.number) for value in result.values()):
            self._accepted |= kinds


class PairPipeline(Pickled, Wrapping, compose.Pipeline):
    """What `BothSides(…) | learner` makes. It can do all that its learner does."""

    def _ends_in_a_pair_learner(self) -> bool:
        return issubclass(type(parts_of(self)[1]), PairLearner)

    def __or__(self, other: Any) -> compose.Pipeline:
        return Space(self) | other if self._ends_in_a_pair_learner() else super().__or__(other)

    @locked
    def learn_one(self, x: Pair, y: Any = None, **params: Any) -> None:
        """Its label is checked before any step learns."""
        if self._ends_in_a_pair_learner():
            checks.pair_label(y)
        super().learn_one(x, y, **params)  # type: ignore[arg-type]

    def learn_many(self, X: Any, y: Any = None, w: Any = None, **params: Any) -> None:
        """Learn pair by pair, in the order that a learner's `learn_many` would."""
        learn_singly(self, X, y, w, **params)
