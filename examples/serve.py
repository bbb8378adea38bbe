"""Serve a model of pairs over HTTP, and load it again whenever it is replaced.

python examples/serve.py MODEL 8000
curl -d '{"left": {"a": 1}, "right": {"a": 2}}' http://127.0.0.1:8000

MODEL is a state folder, a file that `save` wrote, or an export. An export needs only NumPy.
"""

import json
import sys
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

MOST_BYTES = 1 << 20


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def embed(arrays, x):
    """One map's vector for an item's numbers, in which NaN is a missing one."""
    fill = arrays["fill"]
    x = np.where(np.isnan(x[: len(fill)]), fill, x[: len(fill)])
    if "U" in arrays:
        z = np.concatenate([(x - fill) * arrays["gain"], arrays["constant"]])
        return unit(z + arrays["U"].T @ (arrays["V"] @ z))
    if "landmarks" in arrays:
        z = ((x - fill) * arrays["gain"]).clip(-10, 10)
        x = np.append(np.exp(-((z - arrays["landmarks"]) ** 2).sum(axis=1) / arrays["width"]), z)
    return unit(arrays["weight"] @ x + arrays["bias"])


class Export:
    """A matcher's export has a map for each of its views. Any other has one."""

    def __init__(self, arrays):
        self.arrays, self.fields = arrays, arrays["features"].tolist()
        views = [name.removesuffix("share") for name in arrays if name.endswith("_share")] or [""]
        self.maps = [
            {name.removeprefix(view): own for name, own in arrays.items() if name.startswith(view)}
            for view in views
        ]

    def numbers(self, item):
        given = [item.get(name) for name in self.fields] if isinstance(item, dict) else item
        x = np.array(given, float)
        if x.shape != (len(self.fields),) or np.isnan(x).all() or (abs(x) > 1e150).any():
            raise ValueError(
                f"an item has up to {len(self.fields)} finite numbers, and at least one"
            )
        return x

    def score(self, left, right):
        x, z = self.numbers(left), self.numbers(right)
        similarity = sum(own.get("share", 1) * embed(own, x) @ embed(own, z) for own in self.maps)
        log_odds = self.arrays["slope"] * similarity + self.arrays["intercept"]
        return {
            "similarity": float(similarity),
            "probability": float(1 / (1 + np.exp(-log_odds))),
            "model_sha256": str(self.arrays["model_sha256"]),
        }


class Saved:
    def __init__(self, path):
        import streamsim

        saved = streamsim.load(path)
        self.learner = getattr(saved, "learner", saved)
        self.fields = self.learner.fields

    def score(self, left, right):
        return {
            "similarity": self.learner.similarity(left, right),
            "probability": self.learner.predict_proba_one((left, right))[True],
        }


@lru_cache(maxsize=1)
def read(path, version):
    with np.load(path, allow_pickle=False) as file:
        return Saved(path) if "header" in file else Export(dict(file))


def current_model(path):
    path = path / "checkpoint.npz" if path.is_dir() else path
    status = path.stat()
    return read(path, (status.st_ino, status.st_mtime_ns))


def answer(model, pair):
    """Two items of which it knows nothing would look alike, so those are refused."""
    for item in pair["left"], pair["right"]:
        if not item:
            raise ValueError("an item is empty")
        if isinstance(item, dict) and all(item.get(name) in (None, "") for name in model.fields):
            raise ValueError(f"an item has none of the fields {model.fields[:20]}")
    return model.score(pair["left"], pair["right"])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = current_model(Path(sys.argv[1]))
        try:
            if not 0 < (size := int(self.headers["Content-Length"])) <= MOST_BYTES:
                raise ValueError(f"a request has up to {MOST_BYTES:,} bytes")
            status, body = 200, answer(model, json.loads(self.rfile.read(size)))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            status, body = 400, {"error": f"expected a left and a right item: {error}"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
