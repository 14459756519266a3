"""Writing files, so that none is left half written and no input is replaced."""

import errno
import gzip
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from horn2bn.runtime.errors import InputError
from horn2bn.runtime.files import PathLike, is_gzipped, validate_path


def protect_inputs(output_path: PathLike, input_paths: Iterable[PathLike]) -> None:
    """Raise InputError if `output_path` is one of the inputs, under any name or link."""
    validate_path(output_path)
    for input_path in input_paths:
        with suppress(OSError):  # Nothing is lost if either file does not exist.
            if os.path.samefile(output_path, input_path):
                raise InputError(
                    f"the output {output_path} is also an input, which it would replace; "
                    "give the output another name"
                )


@contextmanager
def write_atomically(path: PathLike, new_mode: int = 0o666) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` once it is complete.

    A FIFO or a device is written directly. `new_mode` is that of a new file, before the umask.
    """
    target = Path(validate_path(path))
    try:
        is_special = target.exists() and not target.is_file()
        with (
            target.open("wb") if is_special else _open_replacement(target, new_mode) as stream,
            gzip.GzipFile("", "wb", fileobj=stream) if is_gzipped(path) else nullcontext() as inner,
        ):
            yield cast(BinaryIO, inner or stream)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _open_replacement(path: Path, new_mode: int) -> Iterator[BinaryIO]:
    target = path.resolve()
    previous = target.stat() if target.exists() else None
    if previous and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.tmp")
    opener = partial(os.open, mode=0o600 if previous else new_mode)
    try:
        with open(temporary, "xb", opener=opener) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if previous:
            _copy_permissions(previous, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(original: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(original.st_mode)
    if os.name == "posix":
        with suppress(OSError):  # Only root can give a file to another user.
            os.chown(path, -1, original.st_gid)
            os.chown(path, original.st_uid, -1)
        if path.stat().st_gid != original.st_gid:
            mode &= ~stat.S_IRWXG
    path.chmod(mode)
