"""The `devices` section of a rig file: what is wired where, and each sensor's calibration."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, Strict, StrictBool, model_validator

from quake_description.schema import Count, NonNegative, Number, Positive, Section

Word = Annotated[int, Strict(), Field(ge=0, le=0xFFFF)]
Sign = Literal[1, -1]
Timeout = Annotated[Number, Field(gt=0, le=0.5)]


class Link(Section):
    """A Modbus device. `port` is a serial port (RTU) or `tcp://host:port`; devices may share one.

    `echo` is for an adapter that repeats each request.
    """

    port: str
    device_id: Annotated[int, Strict(), Field(ge=1, le=247)] = 1
    baud: Count = 115200
    framing: Literal["8N1", "8N2", "8E1", "8O1"] = "8N1"
    echo: bool = False
    timeout_s: Timeout = 0.03


class ModbusServos(Section):
    """`map` is a built-in register map's name, or a file."""

    map: str
    links: tuple[Link, ...]
    least_rate_hz: Annotated[Number, Field(ge=10)] = 20.0


class CanopenServos(Section):
    """`interface` and `channel` are python-can's.

    `speed_unit` is at the motor, for drives that cannot state theirs (object 0x60A9).
    """

    interface: str
    channel: str
    bitrate: Count = 1_000_000
    node_ids: tuple[Annotated[int, Strict(), Field(ge=1, le=127)], ...]
    speed_unit: Literal["counts/s", "rpm", "0.1 rpm", "0.01 rpm", "0.001 rpm"] | None = None


class Servos(Section):
    """Torque mode needs `canopen`. A direction is −1 if the drive counts up as it pays out."""

    directions: tuple[Sign, ...]
    modbus: ModbusServos | None = None
    canopen: CanopenServos | None = None


class Steppers(Section):
    """A direction is −1 if the drive counts up as the deck goes down."""

    links: tuple[Link, Link, Link, Link]
    directions: tuple[Sign, Sign, Sign, Sign] = (1, 1, 1, 1)
    pulses_per_turn: Annotated[int, Strict(), Field(ge=200, le=51200)] = 10000


class Zet058(Section):
    """`ports` are those of commands, the ADC and the DAC. Cells are on the first channels."""

    host: str
    ports: tuple[Word, Word, Word] = (1808, 2320, 3344)


class Transmitter(Section):
    map: str
    link: Link


class LoadCells(Section):
    """Tension is (reading − zero) × newtons a unit. A ZET 058 reads in mV/V."""

    zet058: Zet058 | None = None
    modbus: Transmitter | None = None
    zeros: tuple[Number, ...]
    newtons_per_unit: tuple[Number, ...]

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.zet058 is None) == (self.modbus is None):
            raise ValueError("give either 'zet058' or 'modbus'")
        return self


class ImuPort(Section):
    """The unit lies level on the deck, with its x along the rig's."""

    port: str
    baud: Count = 921600


class DrawWires(Section):
    """For those of x, y and z that have one. `home_counts` are the readings at home."""

    links: tuple[Link, ...]
    home_counts: tuple[int, ...]
    directions: tuple[Sign, ...] = ()  # 1 for each link, unless given
    circumference_m: Positive
    counts_per_turn: Count = 1024
    turns: Count = 100

    @model_validator(mode="before")
    @classmethod
    def _count_up_by_default(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(links := data.get("links"), list | tuple):
            return {"directions": [1] * len(links)} | data
        return data


class SafetyIo(Section):
    """A Modbus digital module. Two inputs from `first_input` are closed while the emergency stop
    is out and the gate shut. Three coils from `first_coil` are the heartbeat, the release of the
    deck's brake, and the drives' contactor, which is in series with the watchdog relay.
    """

    link: Link
    first_input: Word = 0
    first_coil: Word = 0


class _Stereo(Section):
    """The cameras of `--cameras`. Each is a number, a device or a video file.

    With neither, a driver of the user's own publishes the stereo topics. `calibration` is a folder.
    Relative names start from the rig file's folder. `knock_deg`, `skew_ms` and `speed_m_s` are
    bounds on what the views cannot show, for the uncertainty to allow for.
    """

    left: Annotated[int, Strict(), Field(ge=0)] | str = ""
    right: Annotated[int, Strict(), Field(ge=0)] | str = ""
    calibration: Annotated[str, Field(min_length=1)]
    max_skew_s: NonNegative = 0.005
    best_effort: StrictBool = False
    knock_deg: Annotated[Number, Field(ge=0, le=2)] = 0.0
    skew_ms: Annotated[Number, Field(ge=0, le=100)] = 0.0
    speed_m_s: Annotated[Number, Field(ge=0, le=20)] = 1.0

    @model_validator(mode="after")
    def _names_two_cameras_or_none(self) -> Self:
        if (self.left == "") != (self.right == ""):
            raise ValueError("give both 'left' and 'right', or neither for a driver of your own")
        if self.left != "" and str(self.left) == str(self.right):
            raise ValueError("'left' and 'right' must be different cameras")
        return self


class Devices(Section):
    servos: Servos
    steppers: Steppers | None = None
    load_cells: LoadCells
    imu: ImuPort | None = None
    draw_wires: DrawWires | None = None
    safety_io: SafetyIo
    stereo: _Stereo | None = None

    @property
    def _names(self) -> list[str]:
        """Of the sections that the rig needs to move. Each has a driver of the same name."""
        named = (name for name in type(self).model_fields if name != "stereo")
        return [name for name in named if getattr(self, name)]

    def _require_parts(self, *, lift: bool, imu: bool, wires: int) -> None:
        """Raises `ValueError` unless each part of the rig has its device, and no other has."""
        parts = {
            "steppers": (lift, "'screws'"),
            "imu": (imu, "'imu'"),
            "draw_wires": (wires, "draw wires in 'sensors'"),
        }
        for name, (is_fitted, part) in parts.items():
            if is_fitted and name not in self._names:
                raise ValueError(f"'devices.{name}' is missing, but the rig has {part}")
            if name in self._names and not is_fitted:
                raise ValueError(
                    f"'devices.{name}' is given, but the rig has no {part}. "
                    "Describe the part, or take the device out"
                )
        for key in ("links", "home_counts", "directions") if wires else ():
            if len(getattr(self.draw_wires, key)) != wires:
                raise ValueError(
                    f"'devices.draw_wires.{key}' must have {wires} entries, one for each draw wire"
                )

    def require_one_for_each(self, cables: int) -> None:
        """Raises `ValueError` unless each list has an entry for each cable."""
        servos, cells = self.servos, self.load_cells
        lists = {
            "servos.directions": servos.directions,
            "servos.modbus.links": servos.modbus and servos.modbus.links,
            "servos.canopen.node_ids": servos.canopen and servos.canopen.node_ids,
            "load_cells.zeros": cells.zeros,
            "load_cells.newtons_per_unit": cells.newtons_per_unit,
        }
        for key, entries in lists.items():
            if entries is not None and len(entries) != cables:  # type: ignore[arg-type]
                raise ValueError(f"'devices.{key}' must have {cables} entries, one for each cable")
