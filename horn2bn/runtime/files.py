"""Reading users' files: decompressed, decoded, and bounded in size."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from pathlib import Path

lazy from bs4.dammit import EncodingDetector, UnicodeDammit

from horn2bn.runtime.errors import InputError, Source
from horn2bn.runtime.limits import FILE_BYTES, LINE_LENGTH

type PathLike = str | os.PathLike[str]

# A byte-order mark takes precedence. Latin-1 has the five bytes that Windows-1252 lacks.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")
_BLOCK_SIZE = 1 << 22


def format_suffix(path: PathLike) -> str:
    """The extension that names the format: `.bif` for `Alarm.BIF.gz`."""
    return Path(validate_path(path).lower().removesuffix(".gz")).suffix


def validate_path(path: object) -> str:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str) or "\0" in name:
        raise InputError(f"expected the path of a file, not {name!r:.80}")
    return name


def is_gzipped(path: PathLike) -> bool:
    return validate_path(path).lower().endswith(".gz")


@contextmanager
def _open_input(path: PathLike) -> Iterator[gzip.GzipFile | BufferedReader]:
    try:
        with gzip.open(path) if is_gzipped(path) else open(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, ValueError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from error


def read_bytes(path: PathLike) -> bytes:
    blocks: list[bytes] = []
    remaining_bytes = FILE_BYTES.value
    with _open_input(path) as stream:
        while block := stream.read(_BLOCK_SIZE):
            blocks.append(block)
            remaining_bytes -= len(block)
            if remaining_bytes < 0:
                raise FILE_BYTES.create_error(f"{path} holds too many bytes")
    return b"".join(blocks)


def decode_text(content: bytes) -> str:
    # The library logs a warning for empty input.
    return UnicodeDammit(content or b"\n", user_encodings=_ENCODINGS).unicode_markup or ""


def read_source(path: PathLike) -> Source:
    return make_source(os.fspath(path), _require_text(decode_text(read_bytes(path)), path))


def read_text_blocks(path: PathLike) -> Iterator[str]:
    """The text of a file of any size, in blocks of whole lines that end in line feeds."""
    max_length = LINE_LENGTH.value
    with _open_input(path) as stream:
        _, encoding = EncodingDetector.strip_byte_order_mark(stream.peek(4))
        # Latin-1 preserves each byte, so it finds the ends of lines before they are decoded.
        lines = TextIOWrapper(stream, encoding or "latin-1")
        while block := lines.read(min(_BLOCK_SIZE, max_length)):
            block += lines.readline(max_length)
            if len(block) - 1 - block.rfind("\n", 0, -1) > max_length:
                raise LINE_LENGTH.create_error(f"a line of {path} is too long")
            text = block if encoding else decode_text(block.encode("latin-1"))
            yield _require_text(text.removeprefix("\ufeff"), path)


def _require_text(text: str, path: PathLike) -> str:
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not text; save it as UTF-8")
    return text


def make_source(name: str, text: str) -> Source:
    """A source whose lines all end in a line feed."""
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
