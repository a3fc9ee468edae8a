"""Numba's disk cache, keyed on the whole package, and rebuilt if damaged.

Numba's own key is one file's time and size, so after an upgrade a loop would keep
running the old code of its callees in other files.
"""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

# Taken at import, so that it describes the code that runs, even during an upgrade.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_DIGEST = sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


class PackageCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        name = self._impl.filename_base
        self._cache_file = IndexDataCacheFile(self.cache_path, name, _DIGEST)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged or outdated file may raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # A full disk costs the cache, not the result.
            super().save_overload(signature, compiled)
