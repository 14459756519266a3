"""Where independent tasks run, and running them on threads in a way that Ctrl-C can stop."""

import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Protocol
lazy from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait

from horn2bn.runtime.errors import ClusterError
from horn2bn.runtime.progress import report_progress, set_progress_listener

_POLL_SECONDS = 0.1


class Workers(Protocol):
    width: int  # how many tasks run at once
    is_default: bool  # whether they are our own threads, to which a task costs nothing to send

    def map[Shared, Task, Result](
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        max_concurrency: int | None = None,
    ) -> list[Result]:
        """`function(shared, task)` for each task, in order.

        `shared` may be large, and must never change. A task may be run twice, and everything must
        be picklable. One process runs at most `max_concurrency` tasks at once, to bound memory.
        """


class Threads:
    """The default workers: threads of our own, or those of the caller's `pool`."""

    def __init__(self, count: int, pool: Executor | None = None) -> None:
        self.width = count
        self.is_default = pool is None
        self._pool = pool

    def map[Shared, Task, Result](
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        max_concurrency: int | None = None,
    ) -> list[Result]:
        threads = min(self.width, max_concurrency or self.width)
        if self._pool is None:
            return map_on_threads(partial(function, shared), tasks, threads)
        return _map_on_pool(self._pool, partial(function, shared), tasks, threads)


class _Stopped(BaseException):
    pass


def map_on_threads[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> list[Result]:
    """The results in order. If one task fails, the others stop when they next report progress."""
    if threads == 1 or len(tasks) < 2:
        return [function(task) for task in tasks]
    # A pool for each call: one that outlived it would be dead in a forked child.
    with ThreadPoolExecutor(min(threads, len(tasks))) as pool:
        return _map_on_pool(pool, function, tasks, threads)


def _map_on_pool[Task, Result](
    pool: Executor, function: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> list[Result]:
    stop, gate = threading.Event(), threading.Semaphore(threads)
    latest, results = "Working", list[Result]()

    def check(stage: str, done: float | None = None) -> None:
        nonlocal latest
        latest = stage
        if stop.is_set():
            raise _Stopped

    def run(task: Task) -> Result:
        with gate, set_progress_listener(check):
            check(latest)
            return function(task)

    try:
        for future in [submit_task(pool, copy_context().run, run, task) for task in tasks]:
            results.append(
                wait_for_result(future, lambda: report_progress(latest, len(results) / len(tasks)))
            )
        return results
    finally:
        stop.set()


def submit_task[Result](
    executor: Executor, function: Callable[..., Result], *arguments: object
) -> Future[Result]:
    try:
        return executor.submit(function, *arguments)
    except RuntimeError as error:  # It has been shut down, is broken, or is abstract.
        raise ClusterError(f"the {type(executor).__name__} accepts no tasks: {error!r}") from None


def wait_for_result[Result](future: Future[Result], on_poll: Callable[[], None]) -> Result:
    """Polls, since SIGINT does not end a blocking wait on Windows or once Polars is imported."""
    while not wait([future], _POLL_SECONDS).done:
        on_poll()
    return future.result()
