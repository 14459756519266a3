"""The disk cache of parser tables and compiled kernels.

Entries are pickles and machine code. So an entry is used only if its checksum matches, and no other
user can write to its file or directory. Any other failure is a cache miss.
"""

import os
import stat
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from horn2bn.runtime.errors import InputError
lazy from horn2bn.runtime.output import write_atomically

_DIRECTORY_VARIABLE = "HORN2BN_CACHE"
_CHECKSUM_BYTES = 4


def read_entry(name: str, key: str) -> bytes | None:
    """The payload that `write_entry` stored under `name` and `key`, or None."""
    path, header = _locate_entry(name, key)
    with suppress(OSError), path.open("rb") as stream:
        # The open file is checked, since its path could be redirected in the meantime.
        if _is_private(os.fstat(stream.fileno())) and _is_private(path.parent.stat()):
            checksum, content = stream.read(_CHECKSUM_BYTES), stream.read()
            if checksum == _compute_checksum(content) and content.startswith(header):
                return content[len(header) :]
    return None


def write_entry(name: str, key: str, payload: bytes) -> None:
    path, header = _locate_entry(name, key)
    with suppress(OSError, InputError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not os.environ.get(_DIRECTORY_VARIABLE):
            path.parent.chmod(0o700)  # The default directory is ours, whatever the umask was.
        if _is_private(path.parent.stat()):
            path.unlink(missing_ok=True)  # A replacement would inherit its owner and mode.
            with write_atomically(path, 0o600) as stream:
                stream.write(_compute_checksum(header + payload) + header + payload)


def _locate_entry(name: str, key: str) -> tuple[Path, bytes]:
    """The entry's path, and the header that identifies it."""
    header = f"{sys.implementation.cache_tag} {key}\0".encode()
    directory = Path(os.environ.get(_DIRECTORY_VARIABLE) or user_cache_path("horn2bn"))
    return directory / f"{name}-{_compute_checksum(header).hex()}.cache", header


def _is_private(status: os.stat_result) -> bool:
    if os.name != "posix":
        return True
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
