"""Every public name, argument and flag, as text that two versions can be compared by."""

import inspect
import sys

import streamsim
from streamsim import connectors
from streamsim.connectors._cli import main


def _arguments(name, function):
    """A line for each argument, with its place if it can be given by place, and its default."""
    yield name
    for place, p in enumerate(inspect.signature(function).parameters.values()):
        where = f"{place} " if p.kind is p.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({where}{p.replace(annotation=p.empty)})"


def _members(name, kind):
    for member in dir(kind):
        home = next(parent for parent in kind.__mro__ if member in vars(parent))
        if not member.startswith("_") and home.__module__.startswith("streamsim"):
            value = getattr(kind, member)
            if callable(value):
                yield from _arguments(f"{name}.{member}", value)
            else:
                yield f"{name}.{member}"


def surface():
    for package in streamsim, connectors:
        for name in dir(package):
            value = getattr(package, name)
            yield from _arguments(name, value)
            if inspect.isclass(value):
                yield from _members(name, value)
    for name, command in main.commands.items():
        for parameter in command.params:
            for flag in parameter.opts + parameter.secondary_opts:
                yield f"streamsim {name} {flag}"
                for choice in getattr(parameter.type, "choices", ()):
                    yield f"streamsim {name} {flag} {choice}"


if __name__ == "__main__":
    sys.stdout.writelines(f"{line}\n" for line in sorted(surface()))
