"""Workers in other processes: any executor's, or a Dask cluster's."""

import concurrent.futures
import sys
from concurrent.futures import Executor, ThreadPoolExecutor

from horn2bn.runtime.cluster.remote import Processes
from horn2bn.runtime.errors import InputError, MissingExtraError
from horn2bn.runtime.parallel import Threads, Workers
lazy from horn2bn.runtime.cluster.dask import Cluster, connect_client


def wrap_executor(executor: object, threads: int) -> Workers:
    """The interface has no way to ask an executor's width, so it defaults to `threads`."""
    width = getattr(executor, "_max_workers", threads)
    if isinstance(executor, getattr(concurrent.futures, "InterpreterPoolExecutor", ())):
        raise InputError(
            "executor cannot be an InterpreterPoolExecutor, because NumPy does not load in a "
            "subinterpreter; use a ThreadPoolExecutor or a ProcessPoolExecutor"
        )
    if isinstance(executor, ThreadPoolExecutor):
        return Threads(width, executor)
    if isinstance(executor, Executor):
        return Processes(executor, width)
    distributed = sys.modules.get("distributed")  # Whoever has a client has imported it.
    if distributed and isinstance(executor, distributed.Client):
        if executor.asynchronous:
            raise InputError("executor must be a Dask client with asynchronous=False")
        return Cluster(executor)
    raise InputError(
        "executor must be a Dask client or a concurrent.futures.Executor, "
        f"not {type(executor).__name__}"
    )


def connect_workers(address: object) -> Workers:
    if not isinstance(address, str) or not address:
        raise InputError(f"cluster must be an address such as tcp://host:8786, not {address!r}")
    try:
        return connect_client(address)
    except ImportError:
        raise MissingExtraError("a cluster needs Dask: pip install distributed") from None
