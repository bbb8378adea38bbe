"""The command line. Exit status 0 is success, 2 is bad usage or unusable input, 1 is the rest."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from streamsim._base.errors import DataWarning, FormatError, SettingsError

from .._base.errors import InputError, RunError
from .._base.escaping import printable
from . import finding, learning, resolving, using, warming

log = logging.getLogger("streamsim")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return level + printable(record.getMessage())


@contextmanager
def _whole_output() -> Iterator[None]:
    """Standard output is written whole, or an OSError says why not."""
    out = sys.stdout
    if isinstance(getattr(out, "buffer", None), io.RawIOBase):  # It may take a part, in silence.
        out = open(out.fileno(), "w", encoding=out.encoding, closefd=False)  # noqa: SIM115
    try:
        with redirect_stdout(out):
            yield
    finally:
        try:
            out.flush()
        except OSError:  # Python would complain again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())
            raise


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter())
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        # Batches make many short-lived containers, and Numba leaves a large heap to scan for each.
        thresholds = gc.get_threshold()
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("default", category=DataWarning)
                warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
                with _whole_output():
                    return super().invoke(ctx)
        except BrokenPipeError:  # As under `| head`.
            pass
        except (InputError, FormatError, SettingsError) as error:
            log.error("%s", error)
            ctx.exit(2)
        except OSError as error:
            log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
            ctx.exit(1)
        except (RunError, OverflowError) as error:
            log.error("%s", error)
            ctx.exit(1)
        finally:
            log.handlers.clear()
            gc.set_threshold(*thresholds)


_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


@click.group(cls=_Commands, context_settings=_HELP)
@click.version_option(package_name="streamsim")
def main() -> None:
    """Learn what "similar" means from a stream of labelled pairs."""


for module in learning, using, finding, resolving, warming:
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)
