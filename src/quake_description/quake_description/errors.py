"""The errors that users see. Each says what is wrong, where, the limit and the remedy."""

import difflib
from collections.abc import Collection
from typing import Any

_STOPPED_STATUS = 130  # of a command that its operator stopped, as a shell gives for Ctrl-C


class QuakeError(Exception):
    """Base of every expected failure. The command line prints it without a traceback."""

    exit_status = 1
    _coded: tuple[str, dict[str, Any]] | None = None  # see `_problems`


class InputError(QuakeError):
    """A file, option or argument cannot be used."""

    exit_status = 2


class LimitError(QuakeError):
    """The request is valid, but the rig or its occupant cannot safely take it."""

    exit_status = 3


class FaultError(QuakeError):
    """A run was stopped by a fault."""

    exit_status = 4


def _suggestion(wrong: str, known: Collection[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    close = difflib.get_close_matches(wrong, known, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"It has: {', '.join(known)}"
