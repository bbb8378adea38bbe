"""Weka's and MOA's ARFF: a table whose header is a line for each column."""

import csv
import re
from dataclasses import replace

from streamsim._inputs.names import find_sides

from ..._records.decoder import Decoder
from ..blocks import Block, Blocks, Reader, sifted
from ..byte_stream import Chunks
from ..lines import lines
from . import csv_table
from .csv_dialect import csv_line

# As Weka splits a line: a quoted value, a comment, a brace, or a value up to a space or a comma.
_TOKENS = re.compile(r"""'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|%.*|[{}]|[^\s,{}%]+""").findall
_ESCAPE = re.compile(r"\\(.)")


def recognises(head: bytes) -> bool:
    first = next((x for x in map(bytes.lstrip, head.splitlines()) if x[:1] not in b"%"), b"")
    return first.lower().split()[:1] in ([b"@relation"], [b"@attribute"])


def _value(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token == "?" else token
    return _ESCAPE.sub(lambda m: " " if m[1] in "nrt" else m[1], token[1:].removesuffix(token[0]))


def _row(text: str, tokens: list[str], defaults: list[str]) -> list[str]:
    """One that can't be read has the wrong length, and so is rejected. Weights are dropped."""
    if tokens[-3:][::2] == ["{", "}"] and len(tokens) > 3:
        tokens = tokens[:-3]
    if tokens[0] != "{":
        if len(tokens) == len(defaults):
            return list(map(_value, tokens))
        cells = next(csv.reader([text], quotechar="'", skipinitialspace=True))  # Unquoted spaces.
        return [cell.strip() and _value(cell.strip()) for cell in cells]
    given = dict(zip(tokens[1:-1:2], tokens[2:-1:2], strict=False))
    is_whole = tokens[-1] == "}" and len(tokens) == 2 + 2 * len(given)
    row = [_value(given.pop(str(j))) if str(j) in given else own for j, own in enumerate(defaults)]
    return row if is_whole and not given else [text]


def read(chunks: Chunks, head: bytes, reader: Reader, decoder: Decoder) -> Blocks:
    """Unless the columns are a pair's, the last is the class."""
    names: list[str] = []
    defaults: list[str] = []  # What a sparse row leaves out: 0, or a nominal's first value.
    in_data = False

    def converted(line: bytes) -> bytes:
        nonlocal in_data
        text = line.decode(errors="surrogateescape").strip()
        if not (tokens := [token for token in _TOKENS(text) if token[0] != "%"]):
            return b""
        if in_data:
            return csv_line(_row(text, tokens, defaults))
        if tokens[0].lower() == "@attribute" and len(tokens) > 1:
            names.append(_value(tokens[1]))
            defaults.append(_value(tokens[3]) if tokens[2:3] == ["{"] and tokens[3:] else "0")
        if in_data := tokens[0].lower() == "@data" and bool(names):
            if not (find_sides(names) or decoder.reading.target or decoder.reading.left):
                own.reading = replace(own.reading, target=decoder.reading.label or names[-1])
            return csv_line(names)
        return b""

    own = csv_table.of_plain_csv(decoder)
    raw = lines(chunks, reader, decoder.reading.max_record_bytes)
    rows = sifted(raw, lambda block: Block(reader, block.numbers, list(map(converted, block.raws))))
    yield from csv_table.read_lines(rows, reader, own)
