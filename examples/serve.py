"""Serve an exported model over HTTP with NumPy alone, and reload it whenever it is replaced.

streamsim export state -o model.npz     # again whenever you like: the file is replaced atomically
python examples/serve.py model.npz 8000
curl -d '{"left": {"a": 1}, "right": {"a": 2}}' http://127.0.0.1:8000
"""

import json
import sys
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np


@lru_cache(maxsize=1)
def read(path, version):
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def current_model(path):
    status = path.stat()
    return read(path, (status.st_ino, status.st_mtime_ns))


def embed(model, item):
    if isinstance(item, dict):
        item = [
            item.get(name, fill)
            for name, fill in zip(model["features"], model["fill"], strict=True)
        ]
    vector = model["weight"] @ np.asarray_chkfinite(item, float) + model["bias"]
    return vector / (np.linalg.norm(vector) or 1)


def score(model, pair):
    similarity = float(embed(model, pair["left"]) @ embed(model, pair["right"]))
    probability = float(1 / (1 + np.exp(-model["slope"] * similarity - model["intercept"])))
    return {
        "similarity": similarity,
        "probability": probability,
        "model_sha256": str(model["model_sha256"]),
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            pair = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, answer = 200, score(current_model(Path(sys.argv[1])), pair)
        except (ValueError, KeyError, TypeError) as error:
            status, answer = 400, {"error": f"expected a left and a right item: {error}"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
