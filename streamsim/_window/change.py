"""The test of whether two windows hold the same kinds of item.

It tries many sets of items: neighbourhoods in the learned space, and traits. The windows differ if
one of those holds more of either window's items than chance would put there.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from .._base.types import Array, Floats, Ints
from .._inputs.records import Rows, item_keys
from .nodes import distinct
from .traits import Traits, best_of_each, telling

MOST_SAMPLED = 1000  # Items of each window.
_FALSE_ALARMS = 0.01  # At most this share of steady snapshots is said to have changed.
_CENTRES, _SIZES = 160, (0.0125, 0.025, 0.05, 0.1, 0.2, 0.5)  # Neighbourhoods, and their shares.
_MOST_LISTED = 8


class Sample(NamedTuple):
    """Items as they came, with repeats."""

    rows: Rows
    classes: Array
    records: Ints  # The place in the stream of each one's record.

    def only(self, which: Array) -> "Sample":
        return Sample(self.rows[which], self.classes[which], self.records[which])


class Change(NamedTuple):
    size: float = 0.0  # The share of the items that lie where the other window's do not.
    differences: tuple[dict[str, Any], ...] = ()


class Pool(NamedTuple):
    """The items of both windows. Those of one unit came together, and so count as one draw."""

    items: Sample
    is_new: Array
    units: Ints

    @classmethod
    def of(cls, old: Sample, new: Sample) -> "Pool":
        """The windows must share no record."""
        rest = (np.append(a, b) for a, b in zip(old[1:], new[1:], strict=True))
        items = Sample(Rows.stacked([old.rows, new.rows]), *rest)
        is_new = np.arange(len(items.rows)) >= len(old.rows)
        same = distinct(item_keys(items.rows))[0]
        units = _units(items.records, same, is_new)
        if 2 * np.isin(same[is_new], same[~is_new]).mean() < 1:
            # Most items come and go, and to be repeated meanwhile is no news. Each counts once.
            order = np.random.default_rng(0).permutation(len(same))
            kept = np.sort(order[np.unique(same[order], return_index=True)[1]])
            return cls(items.only(kept), is_new[kept], units[kept])
        return cls(items, is_new, units)

    def leanings(self, members: Array, among: Array | None = None) -> Floats:
        """For each set of the items, how far it leans to the new window, in standard deviations."""
        own = np.flatnonzero(np.ones(len(self.units), bool) if among is None else among)
        is_new = np.bincount(self.units[own], self.is_new[own]) > 0
        sizes = np.bincount(self.units[own]).astype(np.float32)
        if not 0 < (expected := sizes[is_new].sum() / max(1, len(own))) < 1:
            return np.zeros(len(members))
        by_unit = sparse.csr_array(
            (np.ones(len(own), np.float32), (self.units[own], own)), (len(sizes), len(self.units))
        )
        counts = by_unit @ np.ascontiguousarray(members.T, np.float32)
        total = np.maximum(counts.sum(axis=0, dtype=float), 1e-9)
        found, share = is_new.astype(np.float32) @ counts / total, total / len(own)
        # The variance of a count that is summed over units, beside that of independent items.
        spread = np.einsum("ij,ij->j", counts, counts) - 2 * share * (sizes @ counts)
        spread = np.maximum(spread + share**2 * (sizes @ sizes), 1e-9)
        found = found.clip(0, 1)
        surprise = special.rel_entr(found, expected) + special.rel_entr(1 - found, 1 - expected)
        deviations = total * np.sqrt(2 * np.maximum(surprise, 0) / spread)
        is_a_part = (total >= 1) & (share <= 0.95)
        return np.where(is_a_part, deviations * np.sign(found - expected), 0)

    def shares(self, members: Array, among: Any = True) -> tuple[Any, Any]:
        """Of the old window's items and of the new one's, the share that is in each set."""
        sides = ~self.is_new & among, self.is_new & among
        before, after = (np.count_nonzero(members & s, axis=-1) / max(1, s.sum()) for s in sides)
        return before, after


def _units(records: Ints, same: Ints, is_new: Array) -> Ints:
    """Consecutive records that share an item, as a query's results do, are one unit."""
    record = np.unique(records, return_inverse=True)[1]
    keys = same * (len(same) + 1) + record
    follows = np.bincount(record, np.isin(keys - 1, keys)) > 0
    follows[record[is_new][0]] = False
    by_chance = np.bincount(record, np.isin(keys - len(follows) // 4, keys)) > 0
    are_runs = follows.mean() > 2 * by_chance.mean()  # Among few items, any two may share one.
    units: Ints = np.cumsum(~(follows & are_runs))[record]
    return units


def _neighbourhoods(points: Floats) -> Array:
    points = points.astype(np.float32)
    centres = points[np.linspace(0, len(points) - 1, min(len(points), _CENTRES), dtype=int)]
    similarities = centres @ points.T
    reaches = np.sort(similarities)[:, [-1 - int(size * len(points)) for size in _SIZES]]
    return np.vstack([similarities >= reach[:, None] for reach in reaches.T])


def compared(pool: Pool, points: Floats, traits: Traits, classes: Traits) -> Change:
    """How the new window differs from the old. It has no size unless that is beyond chance."""
    regions, is_labelled = _neighbourhoods(points), pool.items.classes != ""
    families = [(classes.members, is_labelled), (traits.members, None), (regions, None)]
    share = _FALSE_ALARMS / 2 / sum(len(members) > 0 for members, _ in families)
    of_classes, of_traits, of_regions = (
        np.where(abs(own := pool.leanings(*f)) > -special.ndtri(share / max(1, len(own))), own, 0)
        for f in families
    )
    found = [
        *_named(classes, of_classes, *pool.shares(classes.members, is_labelled)),
        *_named(traits, of_traits, *pool.shares(traits.members)),
    ]
    for sign in 1, -1:
        if (leans := sign * of_regions > 0).any():
            region = _densest(pool, regions[leans], sign)
            marks = [*telling(classes, region, 1), *telling(traits, region)]
            name = ", ".join(map(str, marks)) or "a part of the learned space"
            found.append(_difference("region", name, f"items with {name}", *pool.shares(region)))
    size = max((abs(own["after"] - own["before"]) for own in found), default=0.0)
    return Change(round(size, 4), tuple(found))


def _densest(pool: Pool, regions: Array, sign: int) -> Array:
    """Of regions that lean one way, the union of those that widen the gap between the windows."""
    before, after = pool.shares(regions)
    union, gap = np.zeros(regions.shape[1], bool), 0.0
    for i in np.argsort(sign * (before - after) / (before + after), kind="stable")[:100].tolist():
        old, new = pool.shares(wider := union | regions[i])
        wider_gap = sign * (new - old) - 0.1 * (new + old)
        if wider_gap > gap or not union.any():
            union, gap = wider, wider_gap
    return union


def _named(traits: Traits, leanings: Floats, before: Floats, after: Floats) -> list[dict[str, Any]]:
    """A feature's range is told from the side that has filled."""
    has_twin = np.array([trait.value is not None for trait in traits.each], bool)
    merits = np.where(has_twin & (leanings < 0), 0.5, 1) * abs(leanings)
    return [
        _difference(*traits.each[i][:2], str(traits.each[i]), before[i], after[i])
        for i in best_of_each(traits.each, merits, _MOST_LISTED)
    ]


def _difference(kind: str, name: str, subject: str, before: float, after: float) -> dict[str, Any]:
    shares = {"before": round(float(before), 4), "after": round(float(after), 4)}
    text = f"{subject}: from {before:.0%} of the items to {after:.0%}"
    return {"kind": kind, "name": name} | shares | {"description": text}
