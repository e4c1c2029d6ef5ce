"""A node to start. Launch files import this, so it needs no library."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class NodeSpec:
    """The executable `name` of a package, which is also its module `package.nodes.name`."""

    package: str
    name: str
    parameters: dict[str, Any]
    essential: bool = True

    @property
    def module(self) -> str:
        return f"{self.package}.nodes.{self.name}"
