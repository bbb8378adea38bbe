from .._base import checks
from .._inputs.encoders import MixedEncoder
from .._models.matching.matcher import MatcherModel
from .pair_base import PairLearner


class Matcher(PairLearner):
    """A similarity for any records. It picks views from their fields, and learns how to blend them.

    An item is a string, a vector, or a dict that mixes strings, numbers and vectors. `None` and NaN
    are missing. Text is compared whole and field by field, as by `TextGCosLA`, and numbers as by
    `FactoredGCosLA` and `KernelGCosLA`. Until the blend is clearly better than TF-IDF, or for
    numbers than scaled cosine, that is what it gives.

    Parameters
    ----------
    margin, scale
        As for `KernelGCosLA`. They apply to numbers.
    parse_numbers
        Read a string such as `"19.99"` as a number, since that is how CSV readers give one.

    Examples
    --------
    >>> from streamsim import Matcher
    >>> model = Matcher()
    >>> for n in range(100, 300):
    ...     item = {"title": f"steel kettle k{n * 37}", "price": n}
    ...     model.learn_one((item, {"title": f"k{n * 37} water boiler", "price": None}), True)
    ...     model.learn_one((item, {"title": f"steel kettle k{n * 41}", "price": n + 5}), False)
    >>> model.predict_one(({"title": "Acme X-200 kettle", "price": 30}, {"title": "boiler x200"}))
    True

    """

    def __init__(
        self, *, margin: float | str = "auto", scale: str = "auto", parse_numbers: bool = True
    ) -> None:
        checks.choice("scale", scale, ("auto", "standard"))
        params = self._keep(margin=margin, scale=scale, parse_numbers=bool(parse_numbers))
        self._start(MatcherModel(params), MixedEncoder)
