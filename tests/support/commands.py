"""The command line, run as a process."""

import subprocess
import sys

from tests.support.paths import ROOT


def run_command(*arguments, status=0):
    command = [sys.executable, "-m", "horn2bn", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    assert bool(done.stdout) == (status == 0)
    return done
