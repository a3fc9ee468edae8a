"""Release 0.1.0 as a peer. Its source comes from the repository's history."""

import io
import os
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

from benchmarks.data import CACHE

COMMIT = "38fc15c"
CHECKOUT = Path(__file__).parents[1]


@cache
def release_folder() -> Path:
    folder = CACHE / COMMIT
    if not folder.exists():
        command = ["git", "archive", COMMIT, "skdpp"]
        archive = subprocess.check_output(command, cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def run_python(code: str, folder: Path = CHECKOUT, **environment: str) -> str:
    """What ``code`` prints in a new process, with the skdpp that is in ``folder``."""
    env = {**os.environ, "PYTHONPATH": str(folder), **environment}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()
