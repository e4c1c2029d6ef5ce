"""The topics of the graph, and which field of a signal each field of a message carries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from quake_description._accelerometers import Accelerometer
from quake_description.rig import Rig


@dataclass(frozen=True, eq=False)
class Topic:
    """`name` is relative. `joints` is the rig's attribute that names a `JointState`'s joints."""

    name: str
    type_name: str
    fields: Mapping[str, str] = field(default_factory=dict)
    frame: str = "world"
    joints: str = ""
    latched: bool = False


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_JOINTS = "sensor_msgs/msg/JointState"
_MOTION = _same("pose", "velocity", "acceleration")

SERVO_STATE = Topic(
    "servo/state",
    _JOINTS,
    {"position": "servo_position", "velocity": "servo_velocity", "effort": "servo_effort"},
    joints="servo_names",
)
STEPPER_STATE = Topic(
    "stepper/state", _JOINTS, {"position": "stepper_position_rad"}, joints="stepper_names"
)
CABLE_TENSIONS = Topic("cable_tensions", "quake_interfaces/msg/CableTensions", _same("tensions_n"))
ROPE_LENGTHS = Topic(
    "rope_lengths", "quake_interfaces/msg/RopeLengths", {"lengths_m": "rope_lengths_m"}
)
IMU = Topic(
    "imu/data_raw",
    "sensor_msgs/msg/Imu",
    {"linear_acceleration": "specific_force_m_s2", "angular_velocity": "angular_velocity_rad_s"},
    frame="imu_link",
)
SERVO_COMMAND = Topic(
    "servo/command",
    _JOINTS,
    {"effort": "servo_effort", "velocity": "servo_velocity"},
    joints="servo_names",
)
STEPPER_COMMAND = Topic(
    "stepper/command",
    _JOINTS,
    {"position": "stepper_position_rad", "velocity": "stepper_velocity_rad_s"},
    joints="stepper_names",
)
PLATFORM_STATE = Topic(
    "platform/state", "quake_interfaces/msg/PlatformState", _MOTION | _same("residual_m")
)
CONTROLLER_STATE = Topic(
    "controller/state",
    "quake_interfaces/msg/ControllerState",
    _MOTION | _same("phase", "stream", "index", "stop_cause"),
)
TWIN_TRUTH = Topic("twin/truth", "quake_interfaces/msg/TwinTruth", _MOTION | _same("tensions_n"))
RIG_STATUS = Topic(
    "rig/status",
    "quake_interfaces/msg/RigStatus",
    _same("mode", "cause", "occupant", "powered", "release", "moving"),
    latched=True,
)
IMU_WITH_ORIENTATION = Topic("imu/data", IMU.type_name, frame="imu_link")
EMULATOR_FAULT = Topic("emulator/fault", "std_msgs/msg/String")
RIG_FAULT = Topic("rig/fault", "quake_interfaces/msg/Fault")
INTERLOCKS = Topic("rig/interlocks", "quake_interfaces/msg/Interlocks")
_TIMING = Topic("rig/timing", "quake_interfaces/msg/Timing")
_SERVOS_PROVED = Topic("servo/proved", "std_msgs/msg/Bool", latched=True)
SETPOINT = Topic("setpoint", "quake_interfaces/msg/Setpoint")
WEIGHED_PAYLOAD = Topic("controller/payload_kg", "std_msgs/msg/Float64")
JOG = Topic("jog", "geometry_msgs/msg/Twist")
JOINT_STATES = Topic("joint_states", _JOINTS)
RUN_INFO = Topic("run/info", "std_msgs/msg/String", latched=True)
RIG_INFO = Topic("rig/info", "std_msgs/msg/String", latched=True)
MARKERS = Topic("markers", "visualization_msgs/msg/MarkerArray")
HARNESS = Topic("harness/centerline", "quake_interfaces/msg/HarnessCenterline")
TWIN_HARNESS = Topic("twin/harness", HARNESS.type_name)
GIMBAL_STATE = Topic("gimbal/state", _JOINTS)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
IMAGES = tuple(
    Topic(f"stereo/{side}/image_raw", "sensor_msgs/msg/Image") for side in ("left", "right")
)
CAMERA_INFOS = tuple(
    Topic(f"stereo/{side}/camera_info", "sensor_msgs/msg/CameraInfo") for side in ("left", "right")
)

PLAY_MOTION = "play_motion"


def sensors(rig: Rig) -> list[Topic]:
    """The topics that make up a rig's `Readings`."""
    of_lift = [STEPPER_STATE] if rig.has_lift else []
    of_cables = [CABLE_TENSIONS] if rig.has_cables else []
    of_wires = [ROPE_LENGTHS] if rig._wire_axes else []
    of_imu = [IMU] if rig.imu else []
    return [*of_lift, *of_cables, *of_wires, *of_imu, SERVO_STATE]


@cache  # topics are told apart by identity
def _of_accelerometer(sensor: Accelerometer) -> Topic:
    return Topic(sensor.topic_name, IMU.type_name, frame=sensor.name)


def commands(rig: Rig) -> list[Topic]:
    """The topics that make up a rig's `Commands`."""
    return [SERVO_COMMAND, STEPPER_COMMAND] if rig.has_lift else [SERVO_COMMAND]
