"""The player node: it checks a goal's motion against the limits, and streams it ahead."""

import time
from dataclasses import dataclass, field
from typing import Any

from quake_interfaces.action import PlayMotion
from rclpy.action import ActionServer, CancelResponse, GoalResponse

from quake_control.plan import Plan, Request, make_plan
from quake_control.run_info import RunInfo
from quake_description.errors import QuakeError
from quake_description.signals import Mode
from quake_graph import messages, topics
from quake_graph.nodes import runtime
from quake_seismic.sources import SourceOptions

_STRETCH_S = 0.25
_AHEAD_S = 1.5
_FEEDBACK_S = 0.1
_CATCH_UP_S = 0.02
_FRESH_STATUS_S = 0.5
_SILENCE_S = 3.0
_LOCKSTEP_SILENCE_S = 10.0


@dataclass
class _Run:
    goal: Any
    plan: Plan
    stream: int = 0
    heard_s: float = field(default_factory=time.monotonic)
    sent: int = 0
    index: int = -1
    cancelled: bool = False

    @property
    def info(self) -> RunInfo:
        return self.plan.info.model_copy(update={"stream": self.stream})


class _DeferringServer(ActionServer):
    """`goal.execute()` only marks a goal as executing. Its outcome is given later."""

    def notify_execute(self, goal_handle: Any, execute_callback: Any) -> None:
        if execute_callback is not None:
            super().notify_execute(goal_handle, execute_callback)


class PlayerNode(runtime.RigNode):
    niceness = 3
    _own_parameters = ()

    def __init__(self) -> None:
        super().__init__("player")
        self._setpoints = self.publisher(topics.SETPOINT)
        self._info = self.publisher(topics.RUN_INFO)
        self._busy = self._closing = False
        self._run: _Run | None = None
        self._state: Any = None
        self.listen(topics.CONTROLLER_STATE, self._on_state)
        self.create_timer(_FEEDBACK_S, self._watch)
        self._server = _DeferringServer(
            self,
            PlayMotion,
            topics.PLAY_MOTION,
            lambda _: PlayMotion.Result(code=PlayMotion.Result.STOPPED),
            handle_accepted_callback=self._on_accepted,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def health(self) -> runtime.Health:
        if self.status_at_s < 0:
            return runtime.Health("waiting for the supervisor")
        connected = self._state is not None and self._setpoints.get_subscription_count()
        return runtime.Health("" if connected else "waiting for the controller")

    def begin_shutdown(self) -> None:
        self._closing = True
        self._watch()

    def close(self) -> None:
        self._server.destroy()

    def _on_goal(self, _: Any) -> GoalResponse:
        if self._busy or self._closing:
            return GoalResponse.REJECT
        self._busy = True
        return GoalResponse.ACCEPT

    def _on_accepted(self, goal: Any) -> None:
        """The goal is played from callbacks, since the executor would busy-wait on a coroutine."""
        goal.execute()
        asked = goal.request
        try:
            request = Request(
                tuple(asked.sources),
                asked.scale,
                asked.fit_by if asked.fit else None,
                SourceOptions.from_pairs(asked.source_options),
                asked.drive_file or None,
            )
            self._run = _Run(
                goal, make_plan(request, self.options._changed(occupant=self.occupant))
            )
        except QuakeError as error:
            self._finish(goal, error.exit_status, str(error))

    def _begin(self, run: _Run) -> None:
        """Called a moment after planning, when the messages that came meanwhile are in."""
        if run.plan.info.options["occupant"] != self.occupant:
            self._finish(run.goal, PlayMotion.Result.REFUSED, "the occupant has changed. Try again")
            return
        if self.status.mode != Mode.ARMED or self._state is None:
            cause = f" ({self.status.cause})" if self.status.cause else ""
            refusal = (
                f"the rig is {self.status.mode.name.lower()}{cause}. Arm it first: "
                "ros2 service call arm std_srvs/srv/Trigger"
            )
            self._finish(run.goal, PlayMotion.Result.REFUSED, refusal)
            return
        run.stream, run.heard_s = self._state.stream + 1, time.monotonic()
        self._announce(run.info)
        self._send_ahead(run)

    def _end(self, run: _Run, cause: str, *, fault: bool) -> None:
        self._announce(run.info.ended(cause, fault=fault))
        code = PlayMotion.Result.STOPPED if cause else PlayMotion.Result.DONE
        self._finish(run.goal, code, cause or f"played {run.plan.target.name}")

    def _finish(self, goal: Any, code: int, message: str) -> None:
        def conclude(_: Any) -> PlayMotion.Result:
            self._busy = False
            if code == PlayMotion.Result.DONE:
                goal.succeed()
            elif goal.is_cancel_requested:
                goal.canceled()
            else:
                goal.abort()
            return PlayMotion.Result(code=code, message=message)

        self._run = None
        self._server.notify_execute(goal, conclude)

    def _announce(self, info: RunInfo) -> None:
        self._info.publish(runtime.message_class(topics.RUN_INFO)(data=info.model_dump_json()))

    def _on_state(self, state: Any) -> None:
        self._state, run = state, self._run
        if run is None or not run.stream:
            return
        run.heard_s = time.monotonic()
        if state.stream != run.stream:
            return
        if state.index >= 0:
            run.index = state.index
            self._send_ahead(run)
        elif run.index >= 0 or state.stop_cause:
            faulted = self.status.mode == Mode.FAULTED
            asked_for = run.cancelled or self.status.mode in (Mode.STOPPING, Mode.HOMED)
            cause = self.status.cause if faulted else state.stop_cause
            self._end(run, cause, fault=faulted or (bool(cause) and not asked_for))

    def _send_ahead(self, run: _Run) -> None:
        total, tick_s = len(run.plan.target.states), self.options.tick_s
        while run.sent < min(total, run.index + _AHEAD_S / tick_s) and not run.cancelled:
            end = min(run.sent + round(_STRETCH_S / tick_s), total)
            self._send(
                run,
                first_index=run.sent,
                last=end == total,
                target=runtime.doubles(run.plan.target.states[run.sent : end]),
                drive=runtime.doubles(run.plan.drive.states[run.sent : end]),
            )
            run.sent = end

    def _send(self, run: _Run, **fields: Any) -> None:
        message = runtime.message_class(topics.SETPOINT)(stream=run.stream, **fields)
        messages.set_stamp(message, messages.stamp_ns(self._state))
        self._setpoints.publish(message)

    def _watch(self) -> None:
        run = self._run
        if run is None:
            return
        silent_s, cancel = (
            time.monotonic() - run.heard_s,
            run.goal.is_cancel_requested or self._closing,
        )
        if not run.stream:
            if cancel:
                self._finish(run.goal, PlayMotion.Result.STOPPED, "cancelled")
            elif silent_s > _CATCH_UP_S:
                # The news that the rig is armed can arrive after the goal does.
                fresh = self.status_at_s > run.heard_s + _FRESH_STATUS_S or silent_s > _SILENCE_S
                if self.status.mode == Mode.ARMED or fresh:
                    self._begin(run)
            return
        if cancel and not run.cancelled:
            run.cancelled = True
            self._send(run, stop=True)
        elapsed_s, duration_s = max(run.index, 0) * self.options.tick_s, run.plan.target.duration_s
        run.goal.publish_feedback(PlayMotion.Feedback(elapsed_s=elapsed_s, duration_s=duration_s))
        if silent_s > (_LOCKSTEP_SILENCE_S if self.in_lockstep else _SILENCE_S):
            self._end(run, self.status.cause or "the controller has gone silent", fault=True)


def main() -> None:
    runtime.run(PlayerNode)


if __name__ == "__main__":
    main()
