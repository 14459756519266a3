"""The virtual environment of the tools that tests and benchmarks compare with.

It has Python 3.14, because pgmpy and PySDD have no build for 3.15. To create it, run
`python -m benchmarks.peers`.
"""

import functools
import os
import subprocess
from pathlib import Path

PACKAGES = ("aspmc", "clingo", "pgmpy", "problog", "pyagrum", "pysdd")
DIRECTORY = Path(os.environ.get("HORN2BN_PEERS") or Path(__file__).parents[1] / ".venv-peers")
PYTHON = DIRECTORY.absolute() / "bin" / "python"
# Written last, so that an interrupted installation is repeated.
VERSIONS = DIRECTORY / "versions.txt"


@functools.cache
def ensure_environment() -> Path:
    """Create the environment unless it is complete, and return its interpreter."""
    if not VERSIONS.exists():
        subprocess.run(["python3.14", "-m", "venv", DIRECTORY], check=True)
        pip = [PYTHON, "-m", "pip"]
        # pgmpy before 1.1 needs PyTorch.
        subprocess.run([*pip, "install", "--quiet", "pgmpy>=1.1", *PACKAGES], check=True)
        VERSIONS.write_bytes(subprocess.check_output([*pip, "list", "--format=freeze"]))
    return PYTHON


def describe_versions() -> str:
    ensure_environment()
    pairs = (line.lower().split("==") for line in VERSIONS.read_text().splitlines())
    return ", ".join(f"{name} {version}" for name, version in pairs if name in PACKAGES)


if __name__ == "__main__":
    print(describe_versions())
