"""The `quake` command.

Each public module of `quake_bringup.commands` is a command. Its docstring is the help, and it
defines `add_arguments(parser)` and `run(args)`, which returns the exit status. Only the chosen
module is imported, so help answers at once.
"""

import argparse
import ast
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from quake_description.errors import InputError, QuakeError
from quake_runs._output import printable

_INTERRUPTED_STATUS = 130
_EXTRAS = {"cv2": "vision", "aiohttp": "console"}
_EXTRAS |= dict.fromkeys(("pymodbus", "serial", "canopen", "can"), "hardware")
_EPILOG = """\
exit status: 0 done, 2 bad input, 3 refused by a limit, 4 stopped by a fault

Example:
  quake play san-fernando-1971 --fit --out runs/first
"""


def _command_help() -> dict[str, str]:
    modules = sorted((Path(__file__).parent / "commands").glob("[a-z]*.py"))
    return {path.stem: ast.get_docstring(ast.parse(path.read_bytes())) or "" for path in modules}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    verbatim = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="quake",
        description="Play earthquakes on a shake table or on its twin.",
        epilog=_EPILOG,
        formatter_class=verbatim,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, text in _command_help().items():
        command = commands.add_parser(
            name, help=text.partition("\n")[0], description=text, formatter_class=verbatim
        )
        if name == chosen:
            module = importlib.import_module(f"quake_bringup.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    # The matrices here are small, and threads only slow them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show m/s²
    words = list(sys.argv[1:] if argv is None else argv)

    def run() -> int:
        args = _parser(words[0] if words else None).parse_args(words)
        return int(args.run(args))

    return _with_errors_in_words(run)


def _with_errors_in_words(run: Callable[[], int]) -> int:
    try:
        return run()
    except QuakeError as error:
        print(printable(f"quake: {error}"), file=sys.stderr)
        return error.exit_status
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"quake: {place}{error.strerror or error}", file=sys.stderr)
        return InputError.exit_status
    except ImportError as error:
        print(f"quake: {_missing_library(error)}", file=sys.stderr)
        return InputError.exit_status
    except KeyboardInterrupt:
        print("quake: interrupted", file=sys.stderr)
        return _INTERRUPTED_STATUS


def _missing_library(error: ImportError) -> str:
    if error.name in _EXTRAS:
        return f"this needs {error.name}: pip install '.[{_EXTRAS[error.name]}]' in a checkout"
    return (
        f"{sys.executable} lacks a library, or has too old a one ({error}). "
        "Install requirements/python.txt, and build with that Python, as docs/install.md shows"
    )
