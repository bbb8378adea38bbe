"""LIBSVM's lines of a class and `index:value`, in which what is left out is 0."""

import re
from itertools import chain

from streamsim._inputs.records import Record
from streamsim._models.matrices.matrix import MOST_FEATURES

from ..._records import cells, survey
from ..._records.decoder import Decoder
from ..blocks import Block, Blocks, Reader, first_entries, sifted
from ..byte_stream import Chunks
from ..lines import lines

_LINE = rb"[ \t]*([^\s:#,]+)(?:[ \t]+qid:\d+)?((?:[ \t]+\d{1,9}:[^\s:#]+)*)[ \t]*(?:#[^\r\n]*)?"
_WITH_EXPONENT = re.compile(r"-?\d(?:\.\d*)?[eE][-+]?\d\d?").fullmatch
_WHOLE_LINE = re.compile(_LINE).fullmatch


def recognises(head: bytes) -> bool:
    found = [_WHOLE_LINE(line) for line in head.splitlines()[:20] if line.strip()[:1] not in b"#"]
    return 2 * sum(bool(line and line[2]) for line in found) > len(found) or bool(
        found and found[0] and found[0][2] and len(head) >= 1 << 16
    )


def _entries(found: re.Match[bytes] | None) -> dict[int, str]:
    pairs = (entry.split(b":") for entry in found[2].split()) if found else ()
    return {int(index): value.decode(errors="replace") for index, value in pairs}


def read(chunks: Chunks, head: bytes, reader: Reader, decoder: Decoder) -> Blocks:
    def records(block: Block) -> Block:
        return Block.of(reader, (e for e in block.entries() if e[1].strip()[:1] not in b"#"))

    blocks = sifted(lines(chunks, reader, decoder.reading.max_record_bytes), records)
    sample, blocks = yield from first_entries(blocks, suffices=lambda sample: False)
    indices = {1, *chain.from_iterable(_entries(_WHOLE_LINE(line)) for _, line in sample)}
    dense = range(min(indices), max(indices) + 1) if max(indices) <= MOST_FEATURES else ()
    own = survey.for_items(decoder, reader.origin)

    def decode(line: bytes) -> Record | str:
        if not (found := _WHOLE_LINE(line)):
            return "a line of LIBSVM is a class, and then index:value for each feature"
        values = dict.fromkeys(dense, "0") | _entries(found)
        text = found[1].decode(errors="replace").removeprefix("+")
        label = cells.class_name(float(text) if _WITH_EXPONENT(text) else text)
        return own.from_value({"features": {f"x{j}": v for j, v in values.items()}, "label": label})

    reader.one = decode
    yield from blocks
