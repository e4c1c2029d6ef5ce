"""How this process's messages travel. Call these before ROS starts. They raise `InputError`."""

import os

from quake_graph import _discovery

_shared_memory = True
_sends_images = False


def keep_discovery_local() -> None:
    """Unless `QUAKE_DISCOVERY_RANGE` or `ROS_STATIC_PEERS` widens it."""
    _discovery.confine(os.environ, shared_memory=_shared_memory, sends_images=_sends_images)


def avoid_shared_memory() -> None:
    """Use UDP alone from now on, or opening RViz could look like a failed sensor."""
    global _shared_memory
    _shared_memory = False
    keep_discovery_local()


def _make_room_for_images() -> None:
    global _sends_images
    _sends_images = True
