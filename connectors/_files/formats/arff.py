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

_VALUE = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}]+"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_VALUE})\s*(?:\{{\s*({_VALUE}))?", re.IGNORECASE)
_ENTRY = re.compile(rf"(\d+)\s+({_VALUE})")
recognises = re.compile(rb"(?:\s*%[^\r\n]*)*\s*@(?:relation|attribute)\s", re.IGNORECASE).match


def _cells(text: str) -> list[str]:
    quote = '"' if text.find('"') >= 0 and not 0 <= text.find("'") < text.find('"') else "'"
    return next(csv.reader([text], quotechar=quote, escapechar="\\", skipinitialspace=True))


def read(chunks: Chunks, head: bytes, reader: Reader, decoder: Decoder) -> Blocks:
    """Unless the columns are a pair's, the last is the class."""
    names: list[str] = []
    defaults: list[str] = []  # What a sparse row leaves out: 0, or a nominal's first value.
    in_data = False

    def converted(line: bytes) -> bytes:
        nonlocal in_data
        text = line.decode(errors="surrogateescape").strip()
        if not text or text.startswith("%"):
            return b""
        if not in_data:
            if found := _ATTRIBUTE.match(text):
                names.extend(_cells(found[1]))
                defaults.extend(_cells(found[2] or "0"))
            if in_data := text.lower().startswith("@data"):
                if not (find_sides(names) or decoder.reading.target or decoder.reading.left):
                    own.reading = replace(own.reading, target=decoder.reading.label or names[-1])
                return csv_line(names)
            return b""
        if not text.startswith("{"):
            return csv_line(_cells(text))
        given = {int(index): _cells(value)[0] for index, value in _ENTRY.findall(text)}
        return csv_line(given.get(j, default) for j, default in enumerate(defaults))

    own = csv_table.of_plain_csv(decoder)
    raw = lines(chunks, reader, decoder.reading.max_record_bytes)
    rows = sifted(raw, lambda block: Block(reader, block.numbers, list(map(converted, block.raws))))
    yield from csv_table.read_lines(rows, reader, own)
