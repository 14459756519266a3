"""Interrupts, full disks, closed pipes, caches, forks and foreign encodings."""

import csv
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import horn2bn
from horn2bn.runtime.jit import kernel as jit
from horn2bn.runtime.parallel import map_on_threads
from horn2bn.runtime.progress import report_progress, set_progress_listener
from tests.support.paths import ROOT

resource = pytest.importorskip("resource")

PROGRAM = "rain(東京) : ?0.3\nwet <- rain(東京) : 0.9\nwet : 0.1\nquery rain(X)\nquery wet\n"
NETWORK = """network n {}
variable @a { type discrete [2] { @x, +y }; }
variable @b { type discrete [2] { @x, +y }; }
probability (@a) { table 0.3, 0.7; }
probability (@b | @a) { (@x) 0.9, 0.1; (+y) 0.2, 0.8; }
"""
PRINTING = [
    "--help",
    "query m.phc",
    "check m.phc",
    "ground m.phc",
    "cpt m.phc -q wet",
    "score m.phc --rows rows.csv",
    "sample m.phc -n 5",
    "mpe m.phc",
    "explain m.phc -q wet",
    "independent m.phc -q wet -q rain(東京)",
    "learn m.phc --data rows.csv -o out.phc",
]
SAVING = [
    "convert m.phc -o out.bif",
    "convert m.phc -o out.uai.gz",
    "compile m.phc -o out.h2b",
    "draw m.phc -o out.dot",
    "learn m.phc --data rows.csv -o out.phc",
    "score m.phc --rows rows.csv -o out.csv",
    "sample m.phc -n 5 -o out.json",
    "sample m.phc -n 5 -o out.parquet",
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "m.phc").write_text(PROGRAM, encoding="utf-8")
    (tmp_path / "rows.csv").write_text("wet\ntrue\nfalse\ntrue\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    return tmp_path


def start_process(command, **how):
    arguments = [sys.executable, "-m", "horn2bn", *command.split()]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | how
    return subprocess.Popen(arguments, **how)


def run_process(command, **how):
    process = start_process(command, **how)
    output, messages = process.communicate()
    return process.returncode, output, messages


@pytest.mark.parametrize("command", PRINTING)
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    messages = run_process(command, stdout=writer)[2]
    os.close(writer)
    assert "rror" not in messages


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["--help", "query m.phc", "ground m.phc", "sample m.phc -n 5"])
def test_full_standard_output(command):
    with open("/dev/full", "w") as full:
        status, _, messages = run_process(command, stdout=full)
    assert status == 1
    assert messages.endswith("error: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("command", SAVING)
def test_a_full_disk_keeps_the_old_file(working_directory, command):
    old = working_directory / command.split()[-1]
    old.write_text("good")
    before = set(working_directory.iterdir())
    status, _, messages = run_process(
        command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
    )
    assert status == 1
    assert messages.splitlines()[-1].startswith(f"error: cannot write {old.name}")
    assert (old.read_text(), set(working_directory.iterdir())) == ("good", before)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_keeps_the_old_file(working_directory, sent):
    (working_directory / "out.csv").write_text("good")
    (working_directory / "out.csv").chmod(0o600)
    process = start_process(
        "sample m.phc -n 1000000000 -o out.csv",
        preexec_fn=lambda: [
            signal.signal(s, signal.SIG_DFL) for s in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    while not any(draft.stat().st_size for draft in working_directory.glob(".out.csv*")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.02)
    assert [draft.stat().st_mode & 0o777 for draft in working_directory.glob(".out.csv*")] == [
        0o600
    ]
    process.send_signal(sent)
    assert "Traceback" not in process.communicate()[1]
    assert (working_directory / "out.csv").read_text() == "good"
    if sent != signal.SIGKILL:
        assert process.returncode == -sent
        assert not list(working_directory.glob(".out.csv*"))


@pytest.mark.parametrize(("signals", "printed"), [(1, "tidied\n"), (2, "")])
def test_ctrl_c_that_a_library_has_raised_is_not_raised_again(signals, printed):
    script = f"""
import signal
from horn2bn.cli import interrupts
signal.signal(signal.SIGINT, signal.SIG_DFL)
interrupts.catch_signals()
try:
    raise KeyboardInterrupt
finally:
    for _ in range({signals}):
        signal.raise_signal(signal.SIGINT)
    print("tidied")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert ended.stdout == printed


def interrupt_process(stage, done):
    raise KeyboardInterrupt


def test_an_interrupt_does_not_wait_for_a_kernel_to_compile(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(jit, "_compile_kernel", lambda *_: released.wait())
    try:
        with set_progress_listener(interrupt_process), pytest.raises(KeyboardInterrupt):
            jit.Kernel(abs).compiled(1)
    finally:
        released.set()


def test_an_interrupt_stops_every_thread():
    def endless(_):
        while True:
            report_progress("Working")

    with set_progress_listener(interrupt_process), pytest.raises(KeyboardInterrupt):
        map_on_threads(endless, range(5), 2)


def test_belief_propagation_is_the_same_in_short_calls(monkeypatch):
    model = horn2bn.load(ROOT / "examples/alarm.phc", ROOT / "examples/holmes.phc")
    whole = dict(model.query(method="importance", samples=2000))
    monkeypatch.setattr(jit, "_WORK_PER_CALL", 1)
    assert jit.split_into_chunks(np.array([3, 1, 2])) == [(0, 1), (1, 2), (2, 3)]
    assert dict(model.query(method="importance", samples=2000)) == whole


KERNEL = """
from horn2bn.runtime.jit.kernel import Kernel, draw_uniform
kernel = Kernel(draw_uniform)
assert kernel.compiled(7) == draw_uniform(7)
print(sum(kernel._compiled.stats.cache_hits.values()))
"""


def test_the_kernel_cache(working_directory, monkeypatch):
    def hits(processes):
        command = [sys.executable, "-c", KERNEL]
        started = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(processes)]
        return [int(process.communicate()[0]) for process in started]

    monkeypatch.setenv("HORN2BN_CACHE", str(working_directory / "cache"))
    assert 0 in hits(2)
    assert hits(1) == [1]
    (entry,) = (working_directory / "cache").iterdir()
    content = entry.read_bytes()
    middle = len(content) // 2
    for damaged in content[:30], content[:middle] + bytes(64) + content[middle + 64 :]:
        entry.write_bytes(damaged)
        assert hits(1) + hits(1) == [0, 1]
    entry.chmod(0o666)
    assert hits(1) + hits(1) == [0, 1]
    entry.parent.chmod(0o777)
    assert hits(1) + hits(1) == [0, 0]
    monkeypatch.setenv("HORN2BN_CACHE", str(working_directory / "m.phc/not a folder"))
    assert hits(1) == [0]


def read_scores(compiled):
    return compiled.score({"wet": [True, False] * 50_000}, threads=2)["rain(東京)"][-2:].tolist()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_model_works_in_a_child(method):
    compiled = horn2bn.parse(PROGRAM).compile("rain(X)", observe="wet")
    expected = read_scores(compiled)
    assert read_scores(pickle.loads(pickle.dumps(compiled))) == expected
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(read_scores, compiled).result() == expected


@pytest.mark.parametrize(
    "command",
    [
        "query n.bif",
        "cpt n.bif -q @b",
        "score n.bif --rows cases.csv -q @a --keep =id",
        "sample n.bif -n 9",
        "mpe n.bif",
        "explain n.bif -q @a=@x -e @b=+y",
        "independent n.bif -q @a -q @b",
        "learn --data cases.csv -o out.bif --search tree",
    ],
)
def test_names_in_csv_are_not_formulas(working_directory, command):
    (working_directory / "n.bif").write_text(NETWORK)
    (working_directory / "cases.csv").write_text("=id,@b\n" + "=A1,@x\n-A1,+y\n" * 9)
    status, output, messages = run_process(f"{command} --format csv")
    assert status == 0, messages
    cells = [cell for row in csv.reader(output.splitlines()) for cell in row]
    assert any(cell.startswith("'") for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-A"))]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.parametrize("command", ["query m.phc", "mpe m.phc --format json", "ground m.phc"])
def test_redirected_output_is_utf_8(monkeypatch, command, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    assert "東京" in run_process(command)[1]


def test_disabled_jit_interprets_kernels(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    script = (
        "from horn2bn.runtime.jit.kernel import *\n"
        "assert Kernel(draw_uniform).compiled(7) == draw_uniform(7)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


FORKING = """
import os, signal, sys, horn2bn, polars
compiled = horn2bn.load("m.phc").compile("wet", observe="wet")
if sys.argv[1] == "used":
    compiled.score("rows.csv")
if os.fork() == 0:
    signal.alarm(60)
    try:
        print(compiled.score("rows.csv")["wet"].to_list(), flush=True)
    except horn2bn.Error as error:
        print(error, compiled.score({"wet": [True]})["wet"], flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize(
    ("polars_state", "expected"), [("loaded", r"\[1.0, 0.0, 1.0\]"), ("used", r"`spawn`.*\[1.\]")]
)
def test_fork_after_polars_answers_or_raises(polars_state, expected):
    output = subprocess.check_output([sys.executable, "-c", FORKING, polars_state], text=True)
    assert re.search(expected, output)


def test_output_to_fifo_keeps_the_fifo(working_directory):
    os.mkfifo(working_directory / "out.csv")
    process = start_process("sample m.phc -n 3 -o out.csv")
    assert len((working_directory / "out.csv").read_text("utf-8").splitlines()) == 4
    process.communicate()
    assert (process.returncode, (working_directory / "out.csv").is_fifo()) == (0, True)


def test_replaced_output_keeps_its_mode_and_link(working_directory):
    (working_directory / "real.bif").touch()
    (working_directory / "real.bif").chmod(0o640)
    (working_directory / "link.bif").symlink_to("real.bif")
    horn2bn.load("m.phc").convert("link.bif")
    assert (working_directory / "link.bif").is_symlink()
    assert (working_directory / "real.bif").stat().st_mode & 0o777 == 0o640
    assert (working_directory / "real.bif").read_text().startswith("network")


@pytest.mark.parametrize(
    "command",
    [
        "convert m.phc -o ./m.phc",
        "convert m.phc -o link.bif",
        "draw m.phc -o link.dot",
        "compile m.phc -o link.h2b",
        "learn m.phc --data rows.csv -o m.phc",
        "score m.phc --rows rows.csv -o rows.csv",
        "sample t.phc -n 1 -o rows.csv",
        "score m.phc --facts rain=rain.csv --rows rows.csv -o rain.csv",
        "convert n.uai n.uai.evid -o n.uai.gz",
    ],
)
def test_output_never_replaces_an_input(working_directory, command):
    (working_directory / "t.phc").write_text('facts seen(wet) from "rows.csv"')
    (working_directory / "rain.csv").write_text("1\n")
    (working_directory / "n.uai").write_text("BAYES 1 2 1 1 0 2 0.5 0.5")
    (working_directory / "n.uai.evid").write_text("1\n1 0 1")
    for suffix in ("bif", "dot", "h2b"):
        (working_directory / f"link.{suffix}").symlink_to("m.phc")
    before = {path: path.read_bytes() for path in working_directory.iterdir()}
    status, _, messages = run_process(command)
    assert (status, "is also an input" in messages) == (1, True)
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        "score m.phc --rows rows.csv --rows rows.csv",
        "cpt m.phc -q wet --query wet",
        "explain m.phc -q wet -q wet",
        "sample m.phc -n 1 -o a.csv -o b.csv",
        "query m.phc --seed 1 --seed=2",
    ],
)
def test_repeated_single_option_is_usage_error(command):
    status, _, messages = run_process(command)
    assert (status, "may be given only once" in messages) == (2, True)


def run_on_terminal(command):
    primary, secondary = os.openpty()
    process = start_process(command, stdout=secondary, stderr=secondary)
    os.close(secondary)
    output = b""
    with suppress(OSError), open(primary, "rb", buffering=0) as terminal:
        while block := terminal.read(4096):
            output += block
    process.wait()
    return output.decode()


@pytest.mark.parametrize(
    "command",
    [
        "query c.phc",
        "query c.phc --format csv",
        "query c.phc --format json",
        "query c.phc -e p('x\x1bcc')",
        "ground c.phc",
        "sample c.phc -n 1 --format csv",
        "independent c.phc -q p(X) -q q",
    ],
)
def test_control_sequences_reach_terminal_escaped(working_directory, command):
    program = "p('x\x1bc\x07\x9b') : 0.5\nq <- p(X) : 0.5\nquery p(X)\nquery q"
    (working_directory / "c.phc").write_text(program, encoding="utf-8")
    output = run_on_terminal(command)
    assert "x\\u001bc" in output
    assert not re.search("\x1bc|\x07|\x9b", output)


def test_arguments_are_not_expanded_on_windows():
    script = """
import os, click.core, horn2bn.cli
click.core.os = type("Windows", (), {"name": "nt", "environ": os.environ})
horn2bn.cli.main()
"""
    command = [sys.executable, "-c", script, "query", "m.ph?"]
    assert "cannot read m.ph?" in subprocess.run(command, capture_output=True, text=True).stderr
