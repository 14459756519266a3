"""Pools and a real Dask cluster on loopback give the local results, bit for bit."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import InterpreterPoolExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
lazy import distributed

import horn2bn
from benchmarks.workloads import generate
from horn2bn.runtime.progress import set_progress_listener
from horn2bn.tasks.settings import parse_options
from tests.support.commands import run_command
from tests.support.paths import ROOT, TEXTBOOK

SAMPLED = {"method": "sample", "samples": 70_000, "seed": 3}


class UnpickleRecorder:
    """A shared object that notes in a file each process that unpickles it."""

    def __init__(self, folder):
        self.folder = str(folder)

    def __setstate__(self, state):
        self.__dict__ = state
        with Path(self.folder, "loads").open("a") as file:
            print(os.getpid(), file=file)

    def loads(self):
        return Counter(Path(self.folder, "loads").read_text().split())


def square_task(shared, task):
    time.sleep(0.01)
    return task * task


def raise_input_error(shared, task):
    raise horn2bn.InputError("refused")


def kill_process(shared, task):
    os._exit(1)


def wait_for_release(witness, task):
    while not Path(witness.folder, "release").exists():
        time.sleep(0.01)


def count_concurrent_tasks(running, task):
    running.append(task)
    time.sleep(0.02)
    company = len(running)
    running.remove(task)
    return company


class LoopbackCluster:
    def __init__(self, folder):
        self._folder, self._processes = folder, []

    def start(self):
        file = self._folder / "scheduler.json"
        self._dask("scheduler", "--port", 0, "--scheduler-file", file)
        self.client = distributed.Client(scheduler_file=file, set_as_default=False)
        self.address = self.client.scheduler.address
        self.workers = [self._worker(), self._worker()]
        self.client.wait_for_workers(2, timeout=60)

    def replace_worker(self):
        self.workers[0] = self._worker()
        self.client.wait_for_workers(2, timeout=60)

    def _worker(self):
        return self._dask("worker", self.address, "--nthreads", 1, "--no-nanny")

    def _dask(self, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
        path = str(ROOT)
        environment = os.environ | {"PYTHONPATH": path, "DASK_TEMPORARY_DIRECTORY": self._folder}
        with (self._folder / "log").open("a") as log:
            self._processes.append(subprocess.Popen(command, env=environment, stderr=log))
        return self._processes[-1]

    def stop(self):
        if hasattr(self, "client"):
            self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    made = LoopbackCluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.start()
        yield made
    finally:
        made.stop()


def process_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("cluster").client
    else:
        with ThreadPoolExecutor(3) if request.param == "threads" else process_pool() as pool:
            yield pool


@pytest.fixture(scope="module")
def grid():
    return horn2bn.parse(generate("grid", 8, 0))


def cases(count):
    codes = np.random.default_rng(0).integers(3, size=(4, count))
    atoms = [f"reach(n{n}_{n})" for n in range(1, 5)]
    return dict(zip(atoms, np.array([False, True, None])[codes].tolist(), strict=True))


def assert_identical(found, expected):
    assert list(found) == list(expected)
    for column in expected:
        np.testing.assert_array_equal(found[column], expected[column])


def capture_outcome(answers):
    return dict(answers), answers.stderr, answers.log_evidence, answers.reason


def test_sampling(grid, executor):
    asked = {"evidence": {"reach(n5_5)": True}, **SAMPLED}
    assert capture_outcome(grid.query(executor=executor, **asked)) == capture_outcome(
        grid.query(**asked)
    )


@pytest.mark.parametrize("count", [0, 2, 3001])
def test_scoring(grid, executor, count):
    assert_identical(grid.score(cases(count), executor=executor), grid.score(cases(count)))


def test_scoring_row_by_row(grid, executor):
    options = {"method": "weighting", "samples": 2000}
    found = grid.score(cases(6), executor=executor, **options)
    assert_identical(found, grid.score(cases(6), **options))


@pytest.fixture(scope="module")
def sliced():
    model, options = horn2bn.parse(generate("grid", 15, 0)), {"memory": "1M", "time": 10}
    local = model.query(**options)
    assert "slices" in local.reason
    return model, options, capture_outcome(local)


def test_slices(sliced, executor):
    model, options, local = sliced
    assert capture_outcome(model.query(executor=executor, **options)) == local


def test_a_process_unpickles_the_shared_object_once(executor, tmp_path):
    witness = UnpickleRecorder(tmp_path)
    (tmp_path / "loads").touch()
    for _ in range(2):
        workers = parse_options({"executor": executor}).workers
        for count in (0, 1, 20, 7):
            assert workers.map(square_task, witness, range(count)) == [n * n for n in range(count)]
    assert set(witness.loads().values()) <= {1}


def test_an_object_that_the_workers_dropped_is_sent_again(executor):
    workers, others = (parse_options({"executor": executor}).workers for _ in range(2))
    workers.map(square_task, "first", range(4))
    for shared in range(4):
        others.map(square_task, shared, range(4))
    assert workers.map(square_task, "first", range(4)) == [0, 1, 4, 9]


def test_room_bounds_the_tasks_in_one_process(executor):
    workers = parse_options({"executor": executor}).workers
    assert workers.map(count_concurrent_tasks, [], range(8), max_concurrency=1) == [1] * 8


def test_an_error_in_a_task_reaches_the_caller(executor):
    with pytest.raises(horn2bn.InputError, match="refused"):
        parse_options({"executor": executor}).workers.map(raise_input_error, None, range(3))


def test_the_command_line(cluster):
    arguments = "query", *TEXTBOOK, "--method", "sample", "--samples", 50_000, "--format", "json"
    done = run_command(*arguments, "--cluster", cluster.address)
    assert json.loads(done.stdout) == json.loads(run_command(*arguments).stdout)
    assert not done.stderr


def test_an_address_leaves_nothing_behind(cluster, grid, capfd):
    before = set(distributed.Client._instances)
    grid.query(cluster=cluster.address, **SAMPLED)
    with pytest.raises(ValueError, match="No clients"):
        distributed.default_client()
    assert {client.status for client in set(distributed.Client._instances) - before} <= {"closed"}
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_does_not_wait_for_the_tasks(cluster, tmp_path):
    def interrupt(stage, done):
        signal.raise_signal(signal.SIGINT)

    workers = parse_options({"executor": cluster.client}).workers
    try:
        with set_progress_listener(interrupt), pytest.raises(KeyboardInterrupt):
            workers.map(wait_for_release, UnpickleRecorder(tmp_path), range(8))
    finally:
        (tmp_path / "release").touch()


def test_a_worker_is_killed_mid_run_and_another_joins(cluster, grid):
    asked = SAMPLED | {"samples": 300_000}
    victim = cluster.workers[0]

    def kill_once_under_way(stage, done):
        if stage == "Sampling" and done > 0.05 and victim.poll() is None:
            victim.kill()
            victim.wait()

    with set_progress_listener(kill_once_under_way):
        found = grid.query(executor=cluster.client, **asked)
    assert victim.poll() is not None
    assert capture_outcome(found) == capture_outcome(grid.query(**asked))
    cluster.replace_worker()


def test_a_task_whose_worker_is_killed_runs_on_its_replacement(cluster, tmp_path):
    witness, victim = UnpickleRecorder(tmp_path), cluster.workers[0]
    (tmp_path / "loads").touch()

    def replace_once_busy():
        try:
            while str(victim.pid) not in witness.loads():
                time.sleep(0.01)
            victim.kill()
            victim.wait()
            cluster.replace_worker()
        finally:
            (tmp_path / "release").touch()

    threading.Thread(target=replace_once_busy, daemon=True).start()
    workers = parse_options({"executor": cluster.client}).workers
    assert workers.map(wait_for_release, witness, range(8)) == [None] * 8
    assert workers.map(square_task, witness, range(8)) == [n * n for n in range(8)]
    assert set(witness.loads().values()) == {1}


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler(listens):
    pytest.importorskip("distributed")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        done = run_command("query", *TEXTBOOK, "--cluster", address, status=1)
    assert done.stderr.startswith(f"error: cannot reach a Dask scheduler at {address}")


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "distributed.py").write_text("raise ModuleNotFoundError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = run_command("query", *TEXTBOOK, "--cluster", "never opened", status=1)
    assert done.stderr == "error: a cluster needs Dask: pip install distributed\n"


def test_a_broken_pool():
    with process_pool() as pool, pytest.raises(horn2bn.ClusterError, match="broken"):
        parse_options({"executor": pool}).workers.map(kill_process, None, [0])


@pytest.mark.parametrize(
    "options", [{"executor": 3}, {"cluster": 3}, {"cluster": ""}, {"executor": 3, "cluster": 3}]
)
def test_wrong_options(grid, options):
    with pytest.raises(horn2bn.InputError):
        grid.query(**options)


def test_interpreter_pool_is_refused_by_name(grid):
    with InterpreterPoolExecutor(1) as pool, pytest.raises(horn2bn.InputError, match="Interpreter"):
        grid.query(executor=pool, **SAMPLED)


@pytest.mark.parametrize("create_pool", [ThreadPoolExecutor, process_pool])
def test_closed_pool_raises_cluster_error(create_pool):
    (pool := create_pool()).shutdown()
    with pytest.raises(horn2bn.ClusterError, match="accepts no tasks"):
        parse_options({"executor": pool}).workers.map(square_task, None, [0])


class SlowToReceive:
    """Like a result on a slow link: the task is done long before its value has arrived."""

    def __reduce__(self):
        return time.sleep, (0.6,)


def create_slow_result(shared, task):
    return SlowToReceive()


def test_slow_transfer_of_a_result_completes(cluster):
    workers = parse_options({"executor": cluster.client}).workers
    assert workers.map(create_slow_result, None, [0]) == [None]


def test_adaptive_cluster_starts_its_first_worker(grid):
    pytest.importorskip("distributed")
    options = {
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
        "processes": False,
    }
    with distributed.LocalCluster(n_workers=0, **options) as adaptive:
        adaptive.adapt(minimum=0, maximum=1, interval="100ms")
        with distributed.Client(adaptive, set_as_default=False) as client:
            assert capture_outcome(grid.query(executor=client, **SAMPLED)) == capture_outcome(
                grid.query(**SAMPLED)
            )


def test_cluster_without_workers_raises_cluster_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("horn2bn.runtime.cluster.dask._WORKER_SECONDS", 0.2)
    options = {
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
        "processes": False,
    }
    with (
        distributed.LocalCluster(n_workers=0, **options) as empty,
        distributed.Client(empty, set_as_default=False) as client,
        pytest.raises(horn2bn.ClusterError, match="no workers"),
    ):
        parse_options({"executor": client}).workers.map(square_task, None, [0])
