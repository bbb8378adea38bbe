"""What the docs and the examples show does work."""

import doctest
import json
import re
import runpy
import shlex
import subprocess
import sys
import urllib.request

import pytest
from broker import free_ports
from helpers import ROOT, cli, make_products, make_records, summary, wait_until, write
from kafka_helpers import at, get

import streamsim
from streamsim.connectors import iter_file
from streamsim.connectors._cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("public", [*(getattr(streamsim, n) for n in dir(streamsim)), iter_file])
def test_every_public_name_has_docstrings_and_an_example_that_runs(public):
    (test,) = [t for t in doctest.DocTestFinder().find(public) if t.examples]
    assert not doctest.DocTestRunner().run(test).failed
    for kind in getattr(public, "__mro__", ()):
        own = vars(kind) if kind.__module__.startswith("streamsim") else {}
        members = (m for name, m in own.items() if name[0] != "_" and not name.startswith("set_"))
        assert [
            m for m in members if (callable(m) or isinstance(m, property)) and not m.__doc__
        ] == []


@pytest.mark.parametrize("page", [p for p in PAGES if ">>>" in p.read_text()], ids=lambda p: p.name)
def test_python_in_pages(page):
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_flags_exist(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    flags = {flag for command in main.commands.values() for p in command.params for flag in p.opts}
    assert set(
        re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z](?![\w*-])", page.read_text())
    ) <= flags | {"--help"}


def run_commands(block):
    for line in block.splitlines():
        cli(*shlex.split(line, comments=True)[1:])


def test_the_readmes_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands(blocks("README.md", "sh")[1])
    made = {path.name for path in tmp_path.iterdir()}
    assert {"report.html", "transform.npz", "edges.csv", "state"} <= made


def test_the_readmes_daemon(broker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "pairs.jsonl", make_records(500))
    ours = shlex.join([*at(broker), "--topic", broker.topic()])
    block = blocks("README.md", "sh")[2]
    run_commands(block.replace("--bootstrap 127.0.0.1:9092 --topic pairs", ours))
    assert summary("inspect", "live")["learned"] == 500


def test_every_shape_on_the_formats_page_is_the_same_pair(tmp_path):
    lines = [line for block in blocks("docs/formats.md", "jsonl") for line in block.splitlines()]
    shapes = lines + blocks("docs/formats.md", "[ct]sv")
    assert len(shapes) == 16
    for shape in shapes:
        ((pair, y),) = iter_file(write(tmp_path / "data", shape), strict=True)
        values = [
            list(i.values()) if isinstance(i, dict) else i for i in (pair["left"], pair["right"])
        ]
        assert (values, y) == ([[1, 2], [0.5, 2.5]], True)


def test_the_river_example(capsys):
    runpy.run_path(str(ROOT / "examples/river_pipeline.py"))
    assert float(re.search(r"Accuracy: ([\d.]+)", capsys.readouterr().out)[1]) > 87


def test_the_example_config_is_understood():
    arguments = ["--config", str(ROOT / "examples/streamsim.toml")]
    root = main.make_context("streamsim", ["consume"])
    options = main.commands["consume"].make_context("consume", arguments, root).params
    assert (options["journal"], options["kafka"]["security_protocol"]) == (True, "SASL_SSL")


def test_the_example_service_reloads_an_export(tmp_path, state):
    (port,), model, pair = free_ports(1), tmp_path / "model.npz", make_records(1, seed=5)[0]
    del pair["left"]["b"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [sys.executable, ROOT / "examples/serve.py", model, str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as service:
        try:
            wait_until(lambda: get(port, "/")[0])
            for count in 50, 300:
                result = summary(
                    "replay", write(tmp_path / "pairs", make_records(300)[:count]), "--state", state
                )
                cli("export", state, "-o", model)
                with opener.open(f"http://127.0.0.1:{port}", json.dumps(pair).encode()) as response:
                    answer = json.load(response)
                assert answer["model_sha256"] == result["model_sha256"]
                assert answer["probability"] == pytest.approx(
                    streamsim.load(state).predict_proba_one(pair)[True]
                )
        finally:
            service.kill()


@pytest.mark.parametrize(
    ("learner", "export"),
    [
        (["matcher"], []),
        (["kernel"], []),
        (["factored", "--rank", 2], ["--factors"]),
        (["gcosla"], None),
        (["text"], None),
    ],
)
def test_the_example_service_takes_any_model_and_refuses_strangers(
    learner, export, tmp_path, state
):
    service = runpy.run_path(str(ROOT / "examples/serve.py"))
    *records, pair = make_products(200) if learner == ["text"] else make_records(400)
    cli(
        "replay",
        write(tmp_path / "pairs", records),
        "--state",
        path := state,
        "--learner",
        *learner,
    )
    if export is not None:
        cli("export", state, "-o", path := tmp_path / "model.npz", *export)
    model = service["current_model"](path)
    expected = streamsim.load(state).predict_proba_one(pair)[True]
    assert service["answer"](model, pair)["probability"] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(ValueError, match="none of the fields"):
        service["answer"](model, pair | {"left": {"colour": 1}})


@pytest.mark.real_broker
def test_the_example_of_a_resolver(broker, tmp_path):
    command = sys.executable, ROOT / "examples/resolve_topic.py", broker.address
    said = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert float(re.search(r"499 customers, pairwise F1 ([\d.]+)", said)[1]) > 0.95
