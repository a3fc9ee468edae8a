"""What the command shows while it runs."""

from typing import Any

from tqdm import tqdm


def inert(text: object) -> str:
    """Spell out the characters that a terminal would obey, such as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def progress(title: str, total: int, unit: str) -> Any:
    """A bar on standard error, if that is a terminal."""
    return tqdm(desc=title, total=total, unit=f" {unit}", disable=None, leave=False)
