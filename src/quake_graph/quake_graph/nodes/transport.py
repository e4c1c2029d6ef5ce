"""How a node's messages travel."""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_LOOPBACK_PROFILE = Path(__file__).with_name("loopback.xml")


def keep_discovery_local() -> None:
    """Unless the user has widened it."""
    os.environ.setdefault(_RANGE, "LOCALHOST")


def avoid_shared_memory() -> None:
    """Call it before ROS starts. A user's own profile or static peers are left as they are.

    Fast DDS can block a sender for 0.33 s while it checks a newcomer's shared memory, so opening
    RViz would look like a failed sensor.
    """
    keep_discovery_local()
    own_profile = any(os.environ.get(name) for name in _PROFILE_VARIABLES)
    if own_profile or not get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        return
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    # For LOCALHOST, ROS adds shared memory whatever is asked, so a profile takes its place.
    local = os.environ[_RANGE] == "LOCALHOST" and not os.environ.get("ROS_STATIC_PEERS")
    if local and _LOOPBACK_PROFILE.is_file():
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(_LOOPBACK_PROFILE)))
        os.environ[_RANGE] = "SYSTEM_DEFAULT"
