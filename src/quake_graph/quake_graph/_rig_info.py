"""What a running rig says of itself, as JSON on the topic `rig/info`."""

import dataclasses
from typing import Any, Literal, Self

from quake_description.loading import parse_rig
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_description.schema import Section, _validate_json, validate


class _Message(Section):
    """Release f06fc54 sent no version, and is version 1. A replay's `options` are empty."""

    format_version: Literal[1] = 1
    rig: dict[str, Any]
    options: dict[str, Any]
    replay: bool = False


class _Options(Section):
    options: RunOptions


@dataclasses.dataclass(frozen=True)
class RigInfo:
    """`rig` is as the controller believes it. A replay has no `options`."""

    rig: Rig
    options: RunOptions | None = None

    @property
    def is_replay(self) -> bool:
        return self.options is None

    def to_json(self) -> str:
        return _Message(
            rig=self.rig.model_dump(mode="json"),
            options=dataclasses.asdict(self.options) if self.options else {},
            replay=self.is_replay,
        ).model_dump_json()

    @classmethod
    def from_json(cls, text: str, origin: str) -> Self:
        """Raises `InputError`."""
        message = _validate_json(_Message, text, origin)
        rig = parse_rig(message.rig, origin)
        if message.replay:
            return cls(rig)
        return cls(rig, validate(_Options, {"options": message.options}, origin).options)
