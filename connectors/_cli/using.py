"""The commands that use what was learned."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from streamsim._base.settings import LEARNER_SETTINGS

from .._base.escaping import printable
from .._records.options import Reading
from . import options as shared
from .options import FOLDER, take

state_argument = click.argument("state", type=FOLDER, metavar="DIR")
snapshot_option = click.option("--snapshot", type=int, metavar="N", help="Default: the latest.")
_EVALUATED = [setting for setting in LEARNER_SETTINGS if not setting.name.startswith("knn_")]


@click.command()
@shared.files_argument
@click.option("--state", type=FOLDER, metavar="DIR", required=True, help="The state to score with.")
@shared.threshold_option
@shared.config_option
@shared.reading_options
def score(**options: Any) -> None:
    """Print a similarity, probability and prediction for each record."""
    from .._commands.score import score

    score(reading=take(options, fields(Reading)), **options)


@click.command()
@state_argument
@shared.json_option
def inspect(state: Path, as_json: bool) -> None:
    """Show what was learned, how well, and from where."""
    from .._state.folder import has_store, read_session
    from .._views import summary

    if has_store(state):
        from .._views.resolver_summary import resolver_details, resolver_lines

        lines = resolver_lines(found := resolver_details(state))
    else:
        lines = summary.detail_lines(found := summary.details(read_session(state), state))
    click.echo(json.dumps(found) if as_json else "\n".join(lines))


@click.command()
@state_argument
@click.option("-o", "--output", type=FOLDER, default="report.html", help="The file to write.")
@snapshot_option
def report(state: Path, output: Path, snapshot: int | None) -> None:
    """Write one HTML page about a state, or about an RSWindow that was saved."""
    from .._views.report.page import write_report

    write_report(state, output, snapshot=snapshot)
    click.echo(f"wrote {output}", err=True)


@click.command()
@state_argument
@click.option(
    "-o",
    "--output",
    type=FOLDER,
    required=True,
    help="An .npz for the map; a .csv or .graphml for a snapshot.",
)
@click.option("--dims", type=click.IntRange(1), help="Keep only the map's leading directions.")
@click.option(
    "--factors", is_flag=True, help="Write a low-rank model's factors, which are smaller."
)
@snapshot_option
@click.option(
    "--nodes", is_flag=True, help="List a snapshot's items and clusters in the .csv, not its edges."
)
def export(**options: Any) -> None:
    """Write the learned map for a vector store, or a snapshot's graph."""
    from .._commands.export import export

    export(**options)
    click.echo(f"wrote {options['output']}", err=True)


@click.command()
@state_argument
@click.argument("item", metavar="ID")
@snapshot_option
@shared.json_option
def neighbors(state: Path, item: str, snapshot: int | None, as_json: bool) -> None:
    """List the items most like one in a snapshot."""
    from .._commands.neighbors import neighbors

    found = neighbors(state, item, snapshot)
    lines = [
        f"{printable(item)} is in cluster {found['cluster']} of snapshot {found['snapshot']}",
        "similarity  weight  cluster  id",
        *(
            f"{n['similarity']:10.4f}  {n['weight']:6.3f}  {n['cluster']:7}  {printable(n['id'])}"
            for n in found["neighbors"]
        ),
    ]
    click.echo(json.dumps(found) if as_json else "\n".join(lines))


def _grid(
    context: click.Context, _: click.Parameter, axes: tuple[str, ...]
) -> dict[str, list[Any]]:
    options = {p.name: p for p in context.command.params if p.name in {s.name for s in _EVALUATED}}
    grid = {}
    for axis in axes:
        name, equals, values = axis.partition("=")
        if not equals or (name := name.replace("-", "_")) not in options:
            raise click.BadParameter(
                f"write NAME=A,B with a name among {', '.join(map(str, options))}"
            )
        grid[name] = [
            options[name].type.convert(value, options[name], context) for value in values.split(",")
        ]
    return grid


@click.command()
@shared.files_argument
@click.option(
    "--test",
    multiple=True,
    metavar="FILE",
    help="Measure on these pairs, and learn from all the others.",
)
@click.option("--state", type=FOLDER, metavar="DIR", help="Test this saved model on the files.")
@click.option(
    "--grid",
    multiple=True,
    metavar="NAME=A,B",
    callback=_grid,
    help="Settings to choose among, on validation rows.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Seeds the shuffle and the split.")
@shared.config_option
@shared.json_option
@shared.settings_options(_EVALUATED)
@shared.reading_options
def evaluate(as_json: bool, **options: Any) -> None:
    """Find out whether learning helps on some data, and which learner helps most."""
    from .._commands.evaluate import evaluate
    from .._views.evaluation import lines

    reading, settings = take(options, fields(Reading)), take(options, _EVALUATED)
    result = evaluate(reading=reading, settings=settings, **options)
    click.echo(json.dumps(result) if as_json else "\n".join(lines(result)))
