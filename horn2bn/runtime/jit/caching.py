"""Keeps compiled kernels in horn2bn's cache, in place of Numba's, which verifies nothing."""

import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize

from horn2bn.runtime.cache import read_entry, write_entry


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        # A kernel's subroutines may be in the files beside its own, or beside this one.
        directories = {Path(__file__).parent, Path(inspect.getfile(function)).parent}
        sources = sorted(source for directory in directories for source in directory.glob("*.py"))
        checksum = zlib.crc32(b"".join(map(Path.read_bytes, sources)))
        self._name = function.__name__
        self._version = function.__module__, checksum, numba.__version__, llvmlite.__version__

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if payload := read_entry(self._name, self._create_key(signature, context.codegen())):
            # The pickle names the classes of the arguments, which another version may have moved.
            with suppress(ImportError, AttributeError):
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        key = self._create_key(signature, compiled.codegen)
        write_entry(self._name, key, serialize.dumps(compiled._reduce()))

    def _create_key(self, signature: Any, codegen: Any) -> str:
        return repr((self._version, signature, codegen.magic_tuple()))
