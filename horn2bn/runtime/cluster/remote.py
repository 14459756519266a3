"""Sending tasks to other processes, and the shared object only to those that lack it."""

import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from hashlib import blake2b
from typing import Any, NamedTuple

from horn2bn.runtime.cluster.worker_cache import run_bundle
from horn2bn.runtime.errors import ClusterError
from horn2bn.runtime.parallel import submit_task, wait_for_result
from horn2bn.runtime.progress import report_progress

type Bundle = list[bytes]  # tasks that make one trip together
type Outcome = list[Any] | None  # of `run_bundle`

_BUNDLES_PER_WORKER = 2
_BUNDLE_BYTES = 1 << 22
_MAX_RETRY_COUNT = 5


class SerializedObject(NamedTuple):
    """A shared object, named by its contents, so that workers know it again in a later call."""

    shared: object
    key: str
    payload: bytes


class Remote:
    is_default = False

    def __init__(self, width: int) -> None:
        self.width = width
        self._latest: SerializedObject | None = None

    def map[Shared, Task, Result](
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        max_concurrency: int | None = None,
    ) -> list[Result]:
        serialized, deliver = self._latest, False
        if serialized is None or serialized.shared is not shared:
            payload = pickle.dumps(shared, pickle.HIGHEST_PROTOCOL)
            serialized = self._latest = SerializedObject(
                shared, blake2b(payload).hexdigest(), payload
            )
            deliver = True
        bundles = self._batch_tasks([pickle.dumps((function, task)) for task in tasks])
        done: dict[int, list[Result]] = {}
        stalls = 0
        while pending := [index for index in range(len(bundles)) if index not in done]:
            outcomes = self._run(
                serialized, max_concurrency, [bundles[index] for index in pending], deliver
            )
            done |= {index: some for index, some in zip(pending, outcomes, strict=True) if some}
            stalls = 0 if any(outcomes) else stalls + 1
            if stalls == _MAX_RETRY_COUNT:
                raise ClusterError(
                    f"no task completed in {_MAX_RETRY_COUNT} attempts: the model was missing from "
                    "the worker cache; check the workers' memory limit"
                )
            deliver = True  # A worker is new, or has dropped the object.
        return [result for index in range(len(bundles)) for result in done[index]]

    def _batch_tasks(self, calls: list[bytes]) -> list[Bundle]:
        by_count = -(-len(calls) // (_BUNDLES_PER_WORKER * self.width))
        size = max(1, min(by_count, _BUNDLE_BYTES // max(map(len, calls), default=1)))
        return [calls[first : first + size] for first in range(0, len(calls), size)]

    def _run(
        self,
        serialized: SerializedObject,
        max_concurrency: int | None,
        bundles: list[Bundle],
        deliver: bool,
    ) -> list[Outcome]:
        """One try at each bundle, after sending the parcel out if `deliver`."""
        raise NotImplementedError


def collect_results(
    futures: Sequence[Any], check: Callable[[], object] = lambda: None
) -> list[Outcome]:
    """The results in order. Calls `check` while it waits.

    Dask's `result` includes the transfer, which a timeout would abort. So it blocks another thread.
    """
    outcomes = Future[list[Outcome]]()

    def gather_results() -> None:
        try:
            outcomes.set_result([future.result() for future in futures])
        except BaseException as error:
            outcomes.set_exception(error)

    def poll() -> None:
        report_progress("Waiting for the workers", sum(f.done() for f in futures) / len(futures))
        check()

    threading.Thread(target=gather_results, daemon=True).start()
    return wait_for_result(outcomes, poll)


class Processes(Remote):
    """An executor cannot address a process, so the parcel rides with the first `width` tasks."""

    def __init__(self, executor: Executor, width: int) -> None:
        super().__init__(width)
        self._executor = executor

    def _run(
        self,
        serialized: SerializedObject,
        max_concurrency: int | None,
        bundles: list[Bundle],
        deliver: bool,
    ) -> list[Outcome]:
        futures = []
        try:
            for index, bundle in enumerate(bundles):
                payload = serialized.payload if deliver and index < self.width else None
                futures.append(
                    submit_task(
                        self._executor, run_bundle, serialized.key, max_concurrency, bundle, payload
                    )
                )
            return collect_results(futures)
        except BrokenExecutor as error:
            raise ClusterError(f"the executor has broken: {error}") from None
        finally:
            for future in futures:
                future.cancel()
