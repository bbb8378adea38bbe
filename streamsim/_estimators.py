"""The learners that can be saved, by the names that they are saved under."""

from ._embedder import Embedder
from ._factored import FactoredGCosLA
from ._gcosla import GCosLA
from ._knn import KNNClassifier
from ._learner import Learner
from ._types import State

LEARNERS: dict[str, type[Learner]] = {
    "gcosla": GCosLA,
    "factored": FactoredGCosLA,
    "knn": KNNClassifier,
    "embedder": Embedder,
}


def kind_of(learner: object) -> str:
    for name, kind in LEARNERS.items():
        if type(learner) is kind:
            return name
    steps = getattr(learner, "steps", {}).values()
    foreign = next((step for step in steps if type(step) not in LEARNERS.values()), learner)
    raise TypeError(
        f"cannot save {foreign}: only streamsim's own learners and RSWindow have a saved format. "
        'Use scale="standard" in place of a scaler, or pickle the whole pipeline as River does'
    )


def learner_state(learner: Learner) -> State:
    return {"kind": kind_of(learner), **learner._state()}


def learner_from_state(state: State) -> Learner:
    return LEARNERS[state["kind"]]._from_state(state)
