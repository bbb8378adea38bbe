"""Formats that are recognised only to say what to do about them."""

import re

from ..._base.errors import InputError

_AS_TABLE = "save its table as CSV or Parquet"
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook; save it as CSV or .xlsx",
    b"\x93NUMPY": "a single .npy array; save left, right and label in one .npz",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"SQLite format 3": f"an SQLite database; {_AS_TABLE}",
    b"\x89HDF": f"an HDF5 file; {_AS_TABLE}",
    b"MATLAB 5": f"a MATLAB file; {_AS_TABLE}",
    b"%%MatrixMarket": "a Matrix Market file; save left, right and label in one .npz",
    b"ORC\n": f"an ORC file; {_AS_TABLE}",
    b"RDX": f"R's own format; {_AS_TABLE}",
    b"X\n\x00\x00\x00": f"R's own format; {_AS_TABLE}",
    b"<stata_dta>": f"a Stata file; {_AS_TABLE}",
    b"$FL2": f"an SPSS file; {_AS_TABLE}",
    b"%PDF": f"a PDF; {_AS_TABLE}",
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!\x1a": "a RAR archive; unpack it first",
    b"\x80\x04": "a pickle, which could run code; save it as JSON Lines, CSV, Parquet or .npz",
    b"\x80\x05": "a pickle, which could run code; save it as JSON Lines, CSV, Parquet or .npz",
}
_REFUSED_TEXT = {
    rb"(?m)^(?:COPY .* FROM stdin;|INSERT INTO |CREATE TABLE )": f"an SQL dump; {_AS_TABLE}",
    rb"(?i)\A\s*<(?:\?xml|!doctype|html|table)": f"XML or HTML; {_AS_TABLE}",
    rb"\Aversion https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
    rb"(?s)\A.{257}ustar[ \x00]": "a tar archive; unpack it first",
}


def refuse_bytes(head: bytes, origin: str) -> None:
    for magic, what in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"{origin} is {what}")


def refuse_text(head: bytes, origin: str) -> None:
    for pattern, what in _REFUSED_TEXT.items():
        if re.search(pattern, head[:4000]):
            raise InputError(f"{origin} is {what}")
