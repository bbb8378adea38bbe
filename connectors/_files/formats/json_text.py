"""JSON: a value a line, one array, values spread over lines, or the console consumer's output."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from streamsim._inputs.names import bare
from streamsim._inputs.records import Part

from ..._base.errors import InputError
from ..._records import json_message, survey
from ..._records.decoder import Decoder
from ..blocks import Block, Blocks, Entry, Reader, first_entries, sifted
from ..byte_stream import Chunks
from ..lines import ASIDE, in_utf8, lines
from .json_documents import LOOKS_LIKE_ONE, MOST_BYTES, records_in

# Groups are atomic, as (?>…), and not possessive, which Python got wrong until 3.11.5.
_STRING = rb'"(?>[^"\\]*(?:\\.[^"\\]*)*)"'
_NO_BRACKET = rb'[^"\[\]{}]++|' + _STRING
_BETWEEN_RECORDS = re.compile(rb"(?>(?:%s)*)" % _NO_BRACKET, re.DOTALL)
# This one also passes over flat items, which is quicker than stopping at their brackets.
_WITHIN_RECORD = re.compile(rb"(?>(?:%s|[\[{](?>(?:%s)*)[\]}])*)" % ((_NO_BRACKET,) * 2), re.DOTALL)
_SCALAR = re.compile(_STRING + rb"?|[^\s,]++", re.DOTALL)
_STARTS_ARRAY = re.compile(rb'\[\s*(?:\]|\{|\[\s*[\[{"])|\[[ \t]*[\r\n]')
_CONSOLE = re.compile(
    rb"(?:[^\t]*\t)*?(?:\x00.{4})?[\[{]|(?:Create|LogAppend)Time:|Partition:\d|Offset:\d", re.DOTALL
)
_CONSOLE_TIME = re.compile(rb"(?:Create|LogAppend)Time:(\d{1,18})\t")
_BEFORE_ID_10 = re.compile(rb"(?:^|\t)\x00{4}$")  # That schema id is a line end.
_TAB = ord("\t")  # An int is found faster than bytes are.
_SURVEYED = 200


def _value(line: bytes) -> Any:
    with suppress(ValueError):
        return json_message.parse(line, len(line))
    return None


def _is_record(value: Any) -> bool:
    """Whether a list is [left, right, label], and not a list of records."""
    if not isinstance(value, list) or len(value) not in (2, 3):
        return False
    if len(value) == 3:
        return not isinstance(value[2], list | dict)
    first = value[0]
    if isinstance(first, list):
        return not any(isinstance(part, list | dict | str) for part in first)
    return not isinstance(first, dict) or not any(
        isinstance(cell, list | dict) or re.search("left|label|payload", bare(key))
        for key, cell in first.items()
    )


def shape_of(head: bytes) -> str | None:
    """How a JSON file is laid out: "lines", "array" or "values". None if it is not JSON."""
    found = [line for line in head.splitlines()[:200] if not ASIDE.match(line)][:20]
    if not found:
        return None
    whole = [
        _value(line)
        for line in found
        if line.startswith((b"{", b"[")) and line.rstrip()[-1:] != b","
    ]
    records = sum(isinstance(value, dict) or _is_record(value) for value in whole)
    if 2 * records >= len(found) > 1 and found[0].strip() != b"[":
        return "lines"
    start = head[head.index(found[0]) :].lstrip()
    if _STARTS_ARRAY.match(start) and not _is_record(_value(found[0])):
        return "array"
    if re.match(rb"\{[ \t]*[\r\n]+[ \t]+\"", start):
        return "values"
    # In a table, only the rows under the header can look like JSON.
    looks = [bool(_CONSOLE.match(line.lstrip())) for line in found]
    if looks[0] and not re.match(rb"\[[A-Za-z]", start):
        return "lines"
    return "lines" if 2 * sum(looks) > len(looks) and b"\t" not in found[0] and any(whole) else None


recognises = shape_of


def read(chunks: Chunks, head: bytes, reader: Reader, decoder: Decoder) -> Blocks:
    shape = shape_of(head)
    limit = room = decoder.reading.max_record_bytes
    may_be_document = shape != "array" and decoder.surveys and not decoder.reading.paths()
    if may_be_document and LOOKS_LIKE_ONE(head) and (shape == "values" or b"\n{" not in head):
        room = max(limit, MOST_BYTES)
    if shape == "lines":
        blocks = sifted(lines(chunks, reader, room), _RecordLines().sift)
    else:
        reader.unit = "record"
        blocks = _values(chunks, reader, room, inside_array=shape == "array")

    def values(sample: list[Entry]) -> Iterator[Any]:
        return (_value(_console_value(raw)) for _, raw in sample[:_SURVEYED] if len(raw) <= limit)

    sample, blocks = yield from first_entries(
        blocks,
        suffices=lambda sample: survey.is_plain_from(
            decoder, survey.sample_of(decoder, values(sample))
        ),
    )
    is_table = decoder.is_raw and len(sample) == 1
    first = _value(sample[0][1]) if may_be_document and sample else None
    if records_in(first, reader.origin, is_table) is not None:
        sample, blocks = yield from first_entries(_unpacked(blocks, reader, is_table))
    survey.guesses_for(decoder, sample[0][1] if sample else b"")
    own = survey.for_objects(decoder, reader.origin, values(sample))

    def message(line: bytes) -> tuple[bytes | None, float | None]:
        if _TAB not in line or shape != "lines":
            return line, None
        value, time = _console_value(line), _CONSOLE_TIME.match(line)
        return None if value == b"null" else value, int(time[1]) / 1000 if time else None

    def many(raws: list[bytes]) -> list[Part]:
        if shape == "lines" and any(_TAB in line for line in raws):
            return own.from_messages(*zip(*map(message, raws), strict=True))
        return own.from_messages(raws, [None] * len(raws))

    reader.one, reader.many = lambda line: own.from_bytes(*message(line)), many
    yield from blocks


def _unpacked(documents: Blocks, reader: Reader, is_table: bool) -> Blocks:
    reader.unit, count = "record", 0
    for block in documents:
        for raw in block.raws:
            records = records_in(_value(raw), reader.origin, is_table)
            raws = [raw] if records is None else [json.dumps(r).encode() for r in records]
            reader.unfinished = 0
            yield Block(reader, range(count + 1, (count := count + len(raws)) + 1), raws)
        if not block:
            yield block


def _console_value(line: bytes) -> bytes:
    """The console consumer prints the value last, after tabs."""
    if b"\t" not in line or _value(line) is not None:
        return line
    framed = re.search(rb"(?:^|\t)(\x00.{4}[\[{].*)", line, re.DOTALL)
    return framed[1] if framed else line.rpartition(b"\t")[2]


class _RecordLines:
    """Drops the lines that are no records, and joins those that Confluent's header breaks."""

    _held = b""

    def sift(self, block: Block) -> Block:
        if self._held or not all(line.startswith(b"{") for line in block.raws):
            return Block.of(block.reader, self._records(block))
        return block

    def _records(self, block: Block) -> Iterator[Entry]:
        for number, line in block.entries():
            if not self._held and b"\0" in line and _BEFORE_ID_10.search(line):
                self._held = line + b"\n"
            elif self._held or not ASIDE.match(line):
                yield number, self._held + line
                self._held = b""


def _values(chunks: Chunks, reader: Reader, limit: int, inside_array: bool) -> Blocks:
    """Split at brackets, so that one large array is read in constant memory."""
    buffer, start, position, depth, number = b"", 0, 0, 0, 0
    floor = int(inside_array)
    for chunk in chunks:
        if not chunk:
            yield Block(reader)
        records: list[bytes] = []
        buffer, position, start = buffer[start:] + chunk, position - start, 0
        while True:
            passed = _WITHIN_RECORD if depth > floor else _BETWEEN_RECORDS
            end = passed.match(buffer, position).end()  # type: ignore[union-attr]
            bracket = buffer[end : end + 1]
            if bracket in (b"", b'"'):
                break
            if depth <= floor:
                records += _strays(buffer[position:end])
                start = end
            depth += 1 if bracket in b"[{" else -1 if depth else 0
            position = end + 1
            if depth == floor and bracket in b"]}":
                records.append(buffer[start:position])
            if depth <= floor:
                start = position
        if records:
            yield in_utf8(Block(reader, range(number + 1, number + 1 + len(records)), records))
            number += len(records)
        if len(buffer) - start > limit:
            raise InputError(
                f"{reader.origin}, record {number + 1}: {json_message.too_large(limit)}"
            )
    if depth or _strays(buffer[start:]):
        raise InputError(
            f"{reader.origin} is truncated after record {number}; those before are kept"
        )


def _strays(text: bytes) -> list[bytes]:
    """Values between records that are not records."""
    return _SCALAR.findall(b" ".join(line for line in text.splitlines() if not ASIDE.match(line)))
