"""Files that are replaced whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BufferedRandom]:
    """A new file that takes the place and permissions of ``path`` if all goes well."""
    target = Path(os.path.realpath(path))  # A link keeps pointing at its file.
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is a folder or a device, and not a file.")
    draft = target.with_name(f".skdpp-{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb+") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        if draft.exists():
            draft.unlink()
