"""Which table a run is played on: one in this process, or a rig's nodes."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from quake_bringup import _guards
from quake_control.plan import Plan, Request
from quake_control.run_info import RunInfo
from quake_control.supervisor import require_stable
from quake_control.warm_up import warm_up
from quake_description.cable import CableRig
from quake_description.errors import InputError
from quake_description.log import Log
from quake_description.options import RunOptions
from quake_runs import _run_folder, _sequence
from quake_runs._terminal import conclude as conclude
from quake_runs._terminal import progress_bar
from quake_runs._terminal import summary as summary
from quake_runs.headless import Simulation, _InProcess


@dataclass(frozen=True)
class Runner:
    """How runs are carried out. With no `namespace`, ROS uses the root if it is free."""

    headless: bool = False
    namespace: str | None = None

    def require_possible(self, options: RunOptions) -> None:
        """Raises `InputError` or `LimitError` before anything is started or written."""
        if self.headless and options.hardware != "twin":
            raise InputError(f"--headless runs the twin, not --hardware {options.hardware}")
        if not self.headless:
            _guards.require_ros("Add --headless, or source ROS 2 Jazzy")
        options.twin_rig  # noqa: B018 (making it checks --twin)
        if options.cameras:
            from quake_bringup._camera_nodes import require_cameras

            require_cameras(options)
        require_stable(options.believed_rig, options)
        if options.hardware != "twin":
            from quake_drivers.servos import servo_driver

            rig = options.stated_rig._as(CableRig, "the use of devices")
            servo_driver(rig, None, options.drive_mode, options.tick_s)

    def run(
        self,
        plan: Plan,
        request: Request,
        options: RunOptions,
        folder: Path,
        *,
        record: bool = True,
    ) -> tuple[Log, RunInfo]:
        """Play into `folder`. Without `record`, a headless run leaves no bag.

        Ctrl-C ramps to rest, and the run ends as stopped.
        """
        if self.headless:
            twin = _InProcess(Simulation(options), plan, options.stated_rig if record else None)
            with progress_bar(plan.target) as progress:
                info = _sequence.run(twin, folder, progress)
            return twin.log(), info

        from quake_bringup.nodes.session import _for_one_run
        from quake_runs.nodes._remote import RemoteTable

        _guards.say_who_can_reach_the_rig()
        # What is not yet compiled is compiled here once, not in every node at the same time.
        warm_up(options.believed_rig, options)
        Simulation(options)
        table = RemoteTable(request, plan.info, partial(_for_one_run, options, self.namespace))
        with progress_bar(plan.target) as progress:
            info = _sequence.run(table, folder, progress)
        return _run_folder.read_back(folder, info)


def confirm_arming(options: RunOptions, what: str) -> None:
    """On real hardware, someone at the keyboard must agree. Raises `LimitError` otherwise."""
    _guards.confirm(
        options.hardware,
        f"The REAL rig '{options.stated_rig.name}' will home and then {what}, with a "
        f"{options.occupant} occupant of {options.believed_rig.payload.mass_kg:.0f} kg.",
    )
