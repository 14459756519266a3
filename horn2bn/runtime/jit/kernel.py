"""Kernels: plain Python over arrays, interpreted for small work and compiled by Numba for large.

Importing Numba takes longer than most small programs do, so it waits until the work repays it.
A kernel takes numbers, arrays and named tuples of those; allocates nothing; and gives the same
result either way. It checks no bounds once compiled, and holds no lock, so it must return soon
enough for Ctrl-C to be seen.
"""

import os
import threading
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy import numba
lazy from numba.extending import register_jitable

from horn2bn.runtime.arrays import Ints
from horn2bn.runtime.deadline import pause_clock, resume_clock
from horn2bn.runtime.jit.primitives import signed, unsigned
from horn2bn.runtime.parallel import wait_for_result
from horn2bn.runtime.progress import report_progress
lazy from horn2bn.runtime.jit.caching import KernelCache

# Loop turns that the interpreter gets through in the time that loading a cached kernel takes.
_FIRST_LOAD, _LATER_LOAD = 1_000_000, 30_000
_WORK_PER_CALL = 5_000_000

_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()
_dispatchers: dict[Callable[..., Any], Any] = {}


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Lets kernels call the function."""
    _unregistered.append(function)
    return function


class Kernel[**P, R]:
    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._compiled: Callable[P, R] | None = None
        self._interpreted_work = 0.0

    def select_implementation(self, work: float) -> Callable[P, R]:
        """The quicker way to do `work` loop turns, counting those already interpreted."""
        if self._compiled is not None:
            return self._compiled
        self._interpreted_work += work
        if self._interpreted_work < (_LATER_LOAD if _dispatchers else _FIRST_LOAD):
            return self.interpreted
        return self.compiled

    def interpreted(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        function: Callable[..., R] = self._function
        return function(*map(_convert_to_memoryview, arguments))

    def compiled(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if self._compiled is None:
            self._compiled = _compile_aside(self._function, arguments) or self.interpreted
        return self._compiled(*arguments, **keywords)


def split_into_chunks(work: Ints) -> list[tuple[int, int]]:
    """Ranges of items, given each item's loop turns, that a kernel soon gets through."""
    firsts = np.flatnonzero(np.diff(work.cumsum() // _WORK_PER_CALL, prepend=-1)).tolist()
    return list(pairwise([*firsts, len(work)]))


def _convert_to_memoryview(argument: Any) -> Any:
    """Memory views yield Python numbers, which are several times quicker than NumPy's."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if isinstance(argument, tuple):
        return type(argument)(*map(_convert_to_memoryview, argument))
    return argument


def _compile_aside(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """On a thread of its own, since Numba would see Ctrl-C late, swallow it, or be left broken."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(_compile_kernel, function, arguments)
    pool.shutdown(wait=False)
    return wait_for_result(
        future, lambda: report_progress("Loading kernels (the first use compiles them)")
    )


def _compile_kernel(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """The dispatcher, or None if `NUMBA_DISABLE_JIT` is set."""
    with _lock, pause_clock():
        if numba.config.DISABLE_JIT:
            return None
        import_module("horn2bn.runtime.jit.intrinsics")
        options = {"_nrt": False, "error_model": "numpy"}
        while _unregistered:
            register_jitable(**options, forceinline=True)(_unregistered.pop())
        if function not in _dispatchers:
            _dispatchers[function] = numba.njit(nogil=True, **options)(function)
            _dispatchers[function]._cache = KernelCache(function)
        _dispatchers[function].compile(tuple(map(numba.typeof, arguments)))
        return _dispatchers[function]


def _unlock_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    resume_clock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


def hash_integer(state: int) -> int:
    """A hash of any integer to 63 bits: the output function of SplitMix64 (Steele et al. 2014)."""
    bits = unsigned(unsigned(state) * unsigned(0x9E3779B97F4A7C15))
    bits = unsigned((bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9))
    bits = unsigned((bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB))
    return signed((bits ^ bits >> unsigned(31)) >> unsigned(1))


def draw_uniform(counter: int) -> float:
    """The random number in [0, 1) that belongs to a counter."""
    return (hash_integer(counter) >> 10) * 2.0**-53


subroutine(hash_integer)
subroutine(draw_uniform)
