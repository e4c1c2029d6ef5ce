"""Who can reach the rig. Anyone who can is able to command it, so by default only this computer.

`ROS_AUTOMATIC_DISCOVERY_RANGE` says nothing of the user's wish, since Jazzy's `setup.bash` sets it
to SUBNET. Launch files and the checkout's set-up import this, so it needs no library.
"""

from collections.abc import Mapping, MutableMapping
from pathlib import Path

from quake_description.errors import InputError

_OWN_RANGE = "QUAKE_DISCOVERY_RANGE"
_ROS_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PEERS = "ROS_STATIC_PEERS"
_RANGES = ("LOCALHOST", "SUBNET", "SYSTEM_DEFAULT")
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_UDP_PROFILE = Path(__file__).with_name("loopback.xml")
_MEMORY_PROFILE = Path(__file__).with_name("loopback_and_memory.xml")
_IMAGE_PROFILE = Path(__file__).with_name("loopback_for_images.xml")
# Each of these would make Fast DDS open a socket beyond the profile's.
_BYPASSES = ("ROS_DISCOVERY_SERVER", "FASTDDS_ENVIRONMENT_FILE", "ROS_LOCALHOST_ONLY")


def is_local(environment: Mapping[str, str]) -> bool:
    return _wanted_range(environment) == "LOCALHOST" and not _peers(environment)


def confine(
    environment: MutableMapping[str, str], *, shared_memory: bool = True, sends_images: bool = False
) -> None:
    """Set the variables that a ROS process reads as it starts. Raises `InputError`.

    Fast DDS can block a sender for 0.33 s while it checks a newcomer's shared memory, so a node
    whose pause would stop the rig does without.
    """
    if is_local(environment):
        with_memory = _IMAGE_PROFILE if sends_images else _MEMORY_PROFILE
        _keep_to_loopback(environment, with_memory if shared_memory else _UDP_PROFILE)
        return
    environment[_ROS_RANGE] = _wanted_range(environment)
    for name in _PROFILE_VARIABLES:
        if Path(environment.get(name, "")) in (_UDP_PROFILE, _MEMORY_PROFILE, _IMAGE_PROFILE):
            del environment[name]
    if not (shared_memory or any(map(environment.get, _PROFILE_VARIABLES))):
        environment.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")


def advice(environment: Mapping[str, str]) -> str:
    """Who can reach the rig, and what another shell needs to see it. Raises `InputError`."""
    wanted, domain = _wanted_range(environment), environment.get("ROS_DOMAIN_ID") or "0"
    if wanted != "LOCALHOST":
        reach = f"The rig is open to the network ({_OWN_RANGE}={wanted}): anyone there can move it"
    elif peers := _peers(environment):
        reach = f"The rig is open to the network, to reach {peers} ({_PEERS})"
    else:
        reach = "The rig is closed to other computers"
    variables = f"ROS_DOMAIN_ID={domain} {_ROS_RANGE}={wanted}"
    return f"{reach}. To see it from another shell: export {variables}"


def _wanted_range(environment: Mapping[str, str]) -> str:
    text = environment.get(_OWN_RANGE, "")
    wanted = text.strip().upper() or "LOCALHOST"
    if wanted not in _RANGES:
        raise InputError(f"{_OWN_RANGE} is {text!r}, but must be one of: {', '.join(_RANGES)}")
    return wanted


def _peers(environment: Mapping[str, str]) -> str:
    return environment.get(_PEERS, "").strip("; ")


def _keep_to_loopback(environment: MutableMapping[str, str], profile: Path) -> None:
    middleware = environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if not middleware.startswith("rmw_fastrtps"):
        raise InputError(
            f"RMW_IMPLEMENTATION is {middleware}, and only Fast DDS can be kept to this computer. "
            f"Unset it, or configure that middleware yourself and set {_OWN_RANGE}=SYSTEM_DEFAULT"
        )
    if not profile.is_file():  # Fast DDS would go on without it, on every interface
        raise InputError(f"{profile} is missing, so the rig would be open. Build quake_graph again")
    for name in (*_BYPASSES, _PEERS):
        environment.pop(name, None)
    environment.update(dict.fromkeys(_PROFILE_VARIABLES, str(profile)))
    environment["SKIP_DEFAULT_XML_FILE"] = "1"  # a profile in the working folder would win
    environment[_ROS_RANGE] = "SYSTEM_DEFAULT"  # with any other, ROS adds transports of its own
