"""Set up skdpp in .venv, then run its main job or its tests.

python run.py [FILE] [options]     as `python -m skdpp`; see --help
python run.py --test [arguments]   as `pytest`
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Present only while pip runs, so finding it means that an install was cut short.
UNFINISHED = VENV / "skdpp-unfinished"
MINIMUM = (3, 11)


def main(arguments: list[str]) -> int:
    if sys.version_info < MINIMUM:
        sys.exit(f"skdpp needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if arguments[:1] == ["--test"]:
        set_up(".[test]")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    set_up(".")
    # -P keeps files in the caller's folder from being imported in place of packages.
    return subprocess.call([PYTHON, "-P", "-m", "skdpp", *arguments])


def set_up(requirement: str) -> None:
    """Install ``requirement``, unless that was done for these settings and folder."""
    settings = [(ROOT / name).read_bytes() for name in ("setup.cfg", "pyproject.toml")]
    key = hashlib.sha256(repr((ROOT, requirement, settings)).encode()).hexdigest()
    stamp = VENV / f"skdpp-installed-{key[:16]}"
    if stamp.exists() and not UNFINISHED.exists() and succeeds("-c", "import numba"):
        return

    print(f"Installing skdpp and what it needs into {VENV}", file=sys.stderr)
    if not has_pip():
        make_venv()
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if UNFINISHED.exists():  # pip would take a half-written package for a whole one.
        install.append("--ignore-installed")
    UNFINISHED.touch()
    if subprocess.call([*install, "-e", requirement], cwd=ROOT, stdout=sys.stderr):
        sys.exit(
            "The install failed; pip gives the cause above. Run this again to retry."
        )
    UNFINISHED.unlink()
    stamp.touch()


def has_pip() -> bool:
    """Tell whether .venv can install packages, once it is given any missing pip."""
    probe = "-m", "pip", "install", "--help"
    return succeeds("-c", "import sys; sys.exit(sys.prefix == sys.base_prefix)") and (
        succeeds(*probe) or (succeeds("-m", "ensurepip") and succeeds(*probe))
    )


def make_venv() -> None:
    if subprocess.call([sys.executable, "-m", "venv", "--clear", VENV]):
        sys.exit(f"Could not make {VENV}. On Debian or Ubuntu, install python3-venv.")


def succeeds(*arguments: str) -> bool:
    try:
        done = subprocess.run([PYTHON, "-P", *arguments], capture_output=True)
    except OSError:
        return False
    return done.returncode == 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
