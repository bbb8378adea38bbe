from .._inputs.encoders import TextEncoder
from .._models.matching.text import TextModel
from .pair_base import PairLearner


class TextGCosLA(PairLearner):
    """A generalized cosine similarity on text. It starts as TF-IDF, and learns what tokens matter.

    An item is a string or a dict of strings, in any language. A number is read as it is written.
    Tokens are hashed into a fixed table, so no vocabulary makes the model grow past 14 MB.

    Examples
    --------
    Here the part number decides, even when it is one that was never seen.

    >>> from streamsim import TextGCosLA
    >>> model = TextGCosLA()
    >>> for n in range(100, 300):
    ...     model.learn_one((f"steel kettle k{n * 37}", f"k{n * 37} water boiler"), True)
    ...     model.learn_one((f"steel kettle k{n * 37}", f"steel kettle k{n * 41}"), False)
    >>> int(model.similarities("red pan x200", ["red pan z915", "X-200 skillet"]).argmax())
    1

    """

    def __init__(self) -> None:
        self._start(TextModel({}), TextEncoder)
