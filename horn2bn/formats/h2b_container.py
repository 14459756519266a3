"""The container of a `.h2b` file; `docs/compiled-files.md` gives the format."""

import hashlib
import json
import struct
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from horn2bn.circuit.validation import require_condition
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.files import PathLike, read_bytes
from horn2bn.runtime.output import write_atomically

VERSION = 1
_MAGIC = b"\x89H2B\r\n\x1a\n"
_PREFIX = struct.Struct("<8sIQ")  # magic, version, length of the JSON
_DIGEST_BYTES = 32
_TYPES = {
    "values": "<f8",
    "sizes": "<i8",
    "leaf_start": "<i8",
    "entries": "<i8",
    "steps": "<i8",
    "patterns": "<i8",
    "triples": "<i4",
    "outputs": "<i8",
    "ports": "<i8",
}


def write_container(
    path: PathLike, header: Mapping[str, object], arrays: Mapping[str, np.ndarray]
) -> None:
    text = json.dumps({**header, "shapes": {name: arrays[name].shape for name in _TYPES}}).encode()
    digest = hashlib.sha256()
    with write_atomically(path) as stream:
        blocks = (arrays[name].astype(kind).tobytes() for name, kind in _TYPES.items())
        for block in (_PREFIX.pack(_MAGIC, VERSION, len(text)), text, *blocks):
            digest.update(block)
            stream.write(block)
        stream.write(digest.digest())


def read_container(path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays. What is malformed raises ValueError, KeyError or TypeError."""
    content = memoryview(read_bytes(path))
    if not _MAGIC.startswith(content[: len(_MAGIC)]):
        raise InputError(f"{path} is not a compiled model; `horn2bn compile` makes one")
    body, digest = content[:-_DIGEST_BYTES], content[-_DIGEST_BYTES:]
    require_condition(len(body) >= _PREFIX.size, "it is cut short")
    _, version, length = _PREFIX.unpack_from(body)
    if version != VERSION:
        raise InputError(
            f"{path} has format version {version}, and this horn2bn reads version {VERSION}; "
            "upgrade horn2bn, or compile the model again"
        )
    require_condition(hashlib.sha256(body).digest() == digest, "it was cut or altered")
    index = _PREFIX.size + length
    header = json.loads(bytes(body[_PREFIX.size : index]))
    arrays = {}
    for name, kind in _TYPES.items():
        shape = header["shapes"][name]
        require_condition(
            shape and min(shape) >= 0 and prod(shape) <= len(body), "an array is missing"
        )
        stored = np.frombuffer(body, kind, prod(shape), index)
        arrays[name] = stored.astype(kind[1:]).reshape(shape)
        index += stored.nbytes
    require_condition(index == len(body), "it has bytes to spare")
    return header, arrays
