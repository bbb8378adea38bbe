"""The command that compiles ahead of time."""

import io
import logging
import shlex
import tempfile
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import Any

import click

from .._base.progress import progress

log = logging.getLogger("streamsim")


@click.command("warm-up")
@click.pass_context
def warm_up(context: click.Context) -> None:
    """Compile the kernels now, so that no later command has to."""
    from streamsim._kernels.cache import folder_for_writing

    from .._base.errors import RunError
    from .._commands import rehearsal

    if not (folder := folder_for_writing()):
        raise RunError("there is nowhere to keep kernels; name a folder in NUMBA_CACHE_DIR")
    commands = getattr(context.find_root().command, "commands", {})
    steps: list[Any] = [*map(shlex.split, rehearsal.COMMANDS), *rehearsal.CALLS]
    log.info("compiling what is not yet in %s, which may take some minutes", folder)
    log.setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        progress(len(steps), " steps") as on_done,
    ):
        rehearsal.write_files()
        for step in steps:
            with (
                redirect_stdout(said := io.StringIO()),
                redirect_stderr(said),
                warnings.catch_warnings(action="ignore"),
            ):
                if callable(step):
                    step()
                else:
                    commands[step[0]].main(step[1:], standalone_mode=False)
            on_done(1)
    click.echo(f"the kernels are in {folder}")
