"""Workers on a Dask cluster. The scheduler runs the tasks of a dead worker again elsewhere.

The shared object is not scattered: Dask drops spare copies of scattered data, and cannot recover
the last one. It goes on each worker's shelf instead.
"""

import asyncio
import weakref
from concurrent.futures import CancelledError, ThreadPoolExecutor
from time import monotonic, sleep
from typing import Any

from distributed import Client, KilledWorker, Security, comm

from horn2bn.runtime.cluster.remote import (
    Bundle,
    Outcome,
    Remote,
    SerializedObject,
    collect_results,
)
from horn2bn.runtime.cluster.worker_cache import has_entry, run_bundle, store_entry
from horn2bn.runtime.errors import ClusterError

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 15  # for a first worker to join, or the last one to be restarted


def connect_client(address: str) -> Cluster:
    """Its connection closes when it is no longer used."""
    try:
        with ThreadPoolExecutor(1) as aside:  # The caller's thread may have an event loop already.
            aside.submit(asyncio.run, _greet(address)).result()
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        why = str(error) or "no answer"
        raise ClusterError(f"cannot reach a Dask scheduler at {address}: {why}") from None
    try:
        cluster = Cluster(client)
    except BaseException:
        _close_client(client)
        raise
    weakref.finalize(cluster, _close_client, client)
    return cluster


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that accepts its connection and then says nothing."""
    connecting = comm.connect(address, **Security().get_connection_args("client"))
    connection = await asyncio.wait_for(connecting, _CONNECT_SECONDS)
    await connection.close()


def _close_client(client: Any) -> None:
    """Dask logs a traceback if it is closed while it tries to reconnect, so that may end first."""
    deadline = monotonic() + 2 * _CONNECT_SECONDS
    while client.status == "connecting" and monotonic() < deadline:
        sleep(0.1)
    client.close()


class Cluster(Remote):
    """An adaptive cluster starts workers only for tasks that it has, so nothing waits for one."""

    def __init__(self, client: Any) -> None:
        self._client = client
        super().__init__(self._count_threads() or 1)

    def _count_threads(self) -> int:
        if self._client.status != "running":
            raise ClusterError("the Dask client is not connected to a scheduler")
        return int(sum(self._client.nthreads().values()))

    def _run(
        self,
        serialized: SerializedObject,
        max_concurrency: int | None,
        bundles: list[Bundle],
        deliver: bool,
    ) -> list[Outcome]:
        client, futures = self._client, []
        deadline = monotonic() + _WORKER_SECONDS

        def check_workers() -> None:
            nonlocal deadline
            if self._count_threads() or getattr(client.cluster, "_adaptive", None):
                deadline = monotonic() + _WORKER_SECONDS
            elif monotonic() > deadline:
                address = client.scheduler.address
                raise ClusterError(f"the Dask cluster has no workers; run `dask worker {address}`")

        try:
            thread_count = self._count_threads()
            self.width = thread_count or self.width
            if deliver and thread_count:
                self._deliver(serialized)
            # With no worker to deliver it to, the parcel goes with the first task.
            payload = None if thread_count else serialized.payload
            for bundle in bundles:
                futures.append(
                    client.submit(
                        run_bundle, serialized.key, max_concurrency, bundle, payload, pure=False
                    )
                )
                payload = None
            return collect_results(futures, check_workers)
        except KilledWorker:
            raise ClusterError("a task killed several workers; try a lower --memory") from None
        except (OSError, CancelledError) as error:
            raise ClusterError(f"lost the Dask scheduler: {error}") from None
        except ImportError as error:
            raise ClusterError(f"the cluster needs this same version of horn2bn: {error}") from None
        finally:
            for future in futures:
                future.release()  # The scheduler drops those that have not started.

    def _deliver(self, serialized: SerializedObject) -> None:
        """A worker that fails here shows itself later, by dying or by lacking the parcel."""
        held = self._client.run(has_entry, serialized.key, on_error="ignore")
        if lacking := [worker for worker, has in held.items() if not has]:
            self._client.run(
                store_entry, serialized.key, serialized.payload, workers=lacking, on_error="ignore"
            )
