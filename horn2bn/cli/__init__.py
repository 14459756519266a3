"""The command line: commands and rendering, with no logic of its own."""

import gc
import os
import sys
from io import TextIOWrapper

lazy from bs4 import dammit

from horn2bn.cli import interrupts
lazy from horn2bn.cli import commands


def main() -> None:
    # Grounding makes millions of objects and next to no cycles, and no kernel uses BLAS threads.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # A file or a pipe gets UTF-8, in which every name can be written and read back.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with interrupts.use_default_sigint_handler():
        group = commands.horn2bn  # Resolves the lazy import.
        _import_decoder()
    try:
        interrupts.catch_signals()
        # `*` and `?` in arguments are ours. Click would expand them as file patterns on Windows.
        group(windows_expand_args=False)
    except KeyboardInterrupt:
        interrupts.exit_with_signal()
    finally:
        gc.freeze()  # The interpreter would otherwise look at every object on its way out.


def _import_decoder() -> object:
    """Import Beautiful Soup's decoder without its parsers, which take nine tenths of the time."""
    mode = sys.get_lazy_imports()
    sys.set_lazy_imports("all")
    try:
        return dammit.UnicodeDammit
    finally:
        sys.set_lazy_imports(mode)
