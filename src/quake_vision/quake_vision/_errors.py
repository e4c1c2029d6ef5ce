"""Why images give no measurement."""

from quake_description.errors import InputError


class VisionError(InputError):
    """The images do not allow a measurement."""


class _RecurringError(VisionError):
    """One problem, whose details change from pair to pair while its `kind` stays."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind
