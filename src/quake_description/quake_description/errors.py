"""The errors that users see. Each says what is wrong, where, the limit and the remedy."""


class QuakeError(Exception):
    """Base of every expected failure. The command line prints it without a traceback."""

    exit_status = 1


class InputError(QuakeError):
    """A file, option or argument cannot be used."""

    exit_status = 2


class LimitError(QuakeError):
    """The request is valid, but the rig or its occupant cannot safely take it."""

    exit_status = 3


class FaultError(QuakeError):
    """A run was stopped by a fault."""

    exit_status = 4
