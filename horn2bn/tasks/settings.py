"""The options that every kind of question shares."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import NamedTuple, TypedDict

from horn2bn.compiler.budget import Budget
from horn2bn.runtime.deadline import limit_time, read_clock
from horn2bn.runtime.errors import InputError, suggest_name
from horn2bn.runtime.parallel import Threads, Workers
from horn2bn.sampling.goal import Goal
lazy from horn2bn.runtime.cluster import connect_workers, wrap_executor

METHODS = ("auto", "exact", "sample", "weighting", "importance", "particles")
STAGES = ("program", "network", "order", "tree", "circuit")
TOLERANCE = 0.002


class Options(TypedDict, total=False):
    """Keyword arguments of the model's methods. None means the default."""

    method: str | None
    memory: int | str | None  # bytes, or such as "4G"
    time: float | None  # seconds
    samples: int | None
    tolerance: float | None  # the standard error at which sampling stops
    seed: int | None
    threads: int | None
    executor: object  # a Dask client or a concurrent.futures.Executor
    cluster: str | None  # the address of a Dask scheduler


class Settings(NamedTuple):
    method: str
    budget: Budget
    goal: Goal
    seed: int
    threads: int
    workers: Workers


def parse_options(options: Options) -> Settings:
    for name in options.keys() - Options.__annotations__.keys():
        raise InputError(f"there is no option {name}.{suggest_name(name, Options.__annotations__)}")
    method = options.get("method") or "auto"
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    budget = Budget()
    if (memory := options.get("memory")) is not None:
        budget = budget._replace(memory=parse_bytes(memory))
    if (seconds := options.get("time")) is not None:
        budget = budget._replace(seconds=validate_positive_number("time", seconds))
    samples, seed, threads = options.get("samples"), options.get("seed"), options.get("threads")
    tolerance = options.get("tolerance")
    # A sample count stands alone unless more is asked, so that a seed fixes the result.
    by_count = samples is not None
    goal = Goal(
        validate_integer("samples", samples, 1) if by_count else None,
        validate_positive_number("tolerance", tolerance)
        if tolerance is not None
        else 0
        if by_count
        else TOLERANCE,
        read_clock() + (math.inf if by_count and seconds is None else budget.seconds),
    )
    seed = 0 if seed is None else validate_integer("seed", seed, 0) % 2**62
    threads = (
        (os.process_cpu_count() or 1)
        if threads is None
        else validate_integer("threads", threads, 1)
    )
    return Settings(method, budget, goal, seed, threads, _create_workers(options, threads))


@contextmanager
def start_task(options: Options) -> Iterator[Settings]:
    """The settings of a block, which ends by the time limit if `options` give one."""
    settings = parse_options(options)
    with limit_time(math.inf if options.get("time") is None else settings.budget.seconds):
        yield settings


def remove_cluster_options(options: Options) -> Options:
    """The options for work inside a task, which must not hand out tasks of its own."""
    return options | {"executor": None, "cluster": None}


def _create_workers(options: Options, threads: int) -> Workers:
    executor, address = options.get("executor"), options.get("cluster")
    if executor is None and address is None:
        return Threads(threads)
    if executor is not None and address is not None:
        raise InputError("give either executor or cluster, not both")
    return connect_workers(address) if executor is None else wrap_executor(executor, threads)


def parse_bytes(memory: int | str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([KMGT])I?)?B?\s*", str(memory).upper())
    if match is None:
        raise InputError(f"memory must be a size such as 500M or 4G, not {memory!r}")
    return validate_positive_number(
        "memory", float(match[1]) * 1024.0 ** " KMGT".index(match[2] or " ")
    )


def validate_positive_number(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above 0, not {value!r}")
    return float(value)


def validate_integer(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)
