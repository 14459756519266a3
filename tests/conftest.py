import json
import subprocess

import pytest

from benchmarks import peers
from tests.support.paths import ROOT, SHARED


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files, which lies beside the checkout and is no part of it."""
    folder = SHARED
    if not (folder / "corpus").is_dir():
        pytest.skip(f"the public test files are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def call_peer():
    """Calls a function of `peer_server.py`, by name, in the peers' environment."""
    if not peers.VERSIONS.exists():
        pytest.skip("the peers are not installed; run `python -m benchmarks.peers`")
    command = [peers.PYTHON, "-I", ROOT / "tests/support/peer_server.py"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def call(name, *arguments):
            print(json.dumps([name, arguments], default=str), file=server.stdin, flush=True)
            response = json.loads(server.stdout.readline())
            assert "error" not in response, response["error"]
            return response["result"]

        yield call


@pytest.fixture(autouse=True)
def disable_deadline_errors(monkeypatch):
    """Tests give `time` as a budget of counted work, and must not depend on the machine's load."""
    monkeypatch.setattr("horn2bn.runtime.deadline._GRACE_SECONDS", float("inf"))
