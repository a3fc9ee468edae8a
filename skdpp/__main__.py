"""The ``skdpp`` command."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from skdpp._cli.arguments import parse
from skdpp._cli.terminal import inert


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        import_module(f"skdpp._cli.{options.command}").run(options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As under `| head`; the flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"Cannot open {error.filename}: {error.strerror}."
        print(f"skdpp: error: {inert(message)}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
