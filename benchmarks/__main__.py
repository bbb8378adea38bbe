"""python -m benchmarks [--data FOLDER] [--beside COMMAND]... [NAME ...]"""

import argparse
import importlib
import os
import platform
from importlib.metadata import version
from pathlib import Path

from . import common

NEED_DATA = [
    "matching",
    "table_peers",
    "sources",
    "resolving",
    "review",
    "records",
    "curves",
    "finding",
    "clicks",
    "thumbs",
    "accuracy",
    "departures",
    "endurance",
    "peers",
    "knn",
    "tables",
    "clusters",
    "drift",
    "forest",
    "merging",
]
NEED_NONE = ["projection", "speed", "replay", "strays", "graph", "daemon", "searching", "joining"]

parser = argparse.ArgumentParser(description="Run streamsim's benchmarks.")
parser.add_argument("--data", type=Path, help="the folder that docs/benchmarks.md describes")
parser.add_argument("--beside", action="append", help="for versions, another install's command")
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NEED_DATA + NEED_NONE)}, versions")
arguments = parser.parse_args()
names = arguments.names or (NEED_DATA if arguments.data else []) + NEED_NONE
for name in set(names) - set(NEED_NONE):
    if name not in (*NEED_DATA, "versions"):
        parser.error(f"there is no benchmark {name}")
    needed = "beside" if name == "versions" else "data"
    if not getattr(arguments, needed):
        parser.error(f"{name} needs --{needed}")

common.DATA, common.BESIDE = arguments.data, arguments.beside
libraries = ", ".join(
    f"{name} {version(name)}" for name in ("numpy", "numba", "river", "scikit-learn")
)
print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}"
)
for name in names:
    print(f"\n## {name}", flush=True)
    importlib.import_module(f"benchmarks.{name}").run()
