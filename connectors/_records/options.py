"""The options that say how to read records. Flags and `iter_file`'s keywords derive from these."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from streamsim._base.settings import MOST_LOW_RANK_FEATURES

from .._base.errors import InputError

TABLES = ("items", "left_items", "right_items")
MOST_VALUES = 2 * MOST_LOW_RANK_FEATURES + 100  # In a row: two items, and room for the rest.


def too_wide(count: int) -> str:
    return (
        f"a row has {count:,} values, over the limit of {MOST_LOW_RANK_FEATURES:,} features an item"
    )


def _option(help: str, default: Any = None, *, of_file: bool = False, **extra: Any) -> Any:
    return field(default=default, metadata={"help": help, "of_file": of_file, **extra})


def _names(help: str, *, of_file: bool = False) -> Any:
    return _option(help + " Separate several with commas.", (), of_file=of_file)


def _learning(help: str, kind: type, default: Any = None) -> Any:
    """Only the commands that learn take it."""
    return _option(help, default, type=kind, of_learning=True)


@dataclass(frozen=True)
class Reading:
    left: str | None = _option("The left item: a column, a dotted path, or columns such as 'a_*'.")
    right: str | None = _option("The right item, likewise.")
    label: str | None = _option("The column or dotted path of a pair's label.")
    left_id: str | None = _option("The column or dotted path of the left item's id.")
    right_id: str | None = _option("The column or dotted path of the right item's id.")
    time: str | None = _option("The column or dotted path of the event time.")
    positive: tuple[str, ...] = _names("Further labels that mean similar.")
    negative: tuple[str, ...] = _names("Further labels that mean dissimilar.")
    target: str | None = _option(
        "Read single items, whose class is in this column: a name, a number or last."
    )
    id: str | None = _option("The id column of single items, or of the --items table.")
    features: tuple[str, ...] = _names("Use only these features, whatever they look like.")
    ignore: tuple[str, ...] = _names("Leave these features out.")
    categorical: tuple[str, ...] = _names("One-hot encode these features.")
    text: tuple[str, ...] = _names("Compare these fields as text, whatever they look like.")
    items: str | None = _option("A table of items, for pairs that give only ids.")
    left_items: str | None = _option("A table for the left ids alone, where each side has its own.")
    right_items: str | None = _option("One for the right ids.")
    keep: tuple[str, ...] = _names("Copy these fields to each score.")
    join_on: str | None = _option(
        "The field that joins a pair to a label that comes apart from it."
    )
    join_size: int = _learning(
        "The most pairs that wait for labels. Default: 100,000.", int, 100_000
    )
    join_wait: float | None = _learning("The most seconds of event time that they wait.", float)
    learn_expired: bool = _learning("Learn a pair that got no label as dissimilar.", bool, False)
    window_unlabelled: bool = _learning("Let scored records into the graph's window.", bool, False)
    max_record_bytes: int = _option("Reject larger records. Default: 8 MiB.", 8 << 20, type=int)
    delimiter: str | None = _option("A table's separator, such as ';', tab or space.", of_file=True)
    decimal: str | None = _option("A table's decimal mark: '.' or ','.", of_file=True)
    encoding: str | None = _option(
        "A file's encoding, if not Unicode or Windows-1252.", of_file=True
    )
    sheet: str | None = _option("The sheet of a workbook that has several.", of_file=True)
    header_line: int | None = _option("The line of a table's header.", of_file=True, type=int)
    columns: tuple[str, ...] = _names("Column names, for a table with no header.", of_file=True)

    def __post_init__(self) -> None:
        if self.join_size < 1 or (self.join_wait is not None and not self.join_wait > 0):
            raise InputError("--join-size and --join-wait must be above 0")
        if (self.join_wait or self.learn_expired) and not self.join_on:
            raise InputError("--join-wait and --learn-expired need --join-on")
        for option in fields(self):
            if option.default == ():
                given = getattr(self, option.name)
                parts = (given if isinstance(given, str) else ",".join(map(str, given))).split(",")
                object.__setattr__(self, option.name, tuple(p.strip() for p in parts if p.strip()))

    @property
    def tables(self) -> tuple[str, ...]:
        """The table of each side's items, if there are any."""
        sides = self.left_items or self.items, self.right_items or self.items
        if any(sides) and not all(sides):
            raise InputError("--left-items and --right-items go together")
        return tuple(filter(None, sides))

    def remembered(self) -> dict[str, Any]:
        """What a state keeps: how to read a record, but not how one file was saved."""
        values = asdict(self)
        return {
            option.name: values[option.name]
            for option in fields(self)
            if not option.metadata["of_file"] and values[option.name] != option.default
        }

    def only(self, *names: str, of_file: bool = True) -> "Reading":
        """Just some options, with the limit on a record and perhaps how a file was saved."""
        saving = [option.name for option in fields(self) if of_file and option.metadata["of_file"]]
        return Reading(**{n: getattr(self, n) for n in (*names, *saving, "max_record_bytes")})

    def named_columns(self) -> list[str]:
        """The options that name a column with a role, or a field to keep."""
        named = self.left, self.right, self.label, self.left_id, self.right_id, self.time
        return [n for n in (*named, self.target, self.id, self.join_on, *self.keep) if n]

    def named_features(self) -> tuple[str, ...]:
        return self.features + self.categorical + self.text

    def paths(self) -> list[str]:
        """The options that may be dotted paths into a nested record."""
        return [p for p in (*self.named_columns(), *self.features) if "." in p]
