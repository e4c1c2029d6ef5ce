"""The rule that stops a rig when a topic that it needs goes silent."""

from collections.abc import Mapping

from quake_control.interfaces import Fault
from quake_graph import topics

_NEARLY = 0.7
# Along the flow of data, since each goes silent soon after those before it.
CAUSES = {
    topics.SERVO_STATE: "the servo drives have gone silent",
    topics.STEPPER_STATE: "the stepper drives have gone silent",
    topics.CABLE_TENSIONS: "the load cells have gone silent",
    topics.ROPE_LENGTHS: "the draw-wire sensors have gone silent",
    topics.IMU: "the IMU has gone silent",
    topics.INTERLOCKS: "the safety inputs have gone silent",
    topics.PLATFORM_STATE: "the kinematics node has gone silent",
    topics.CONTROLLER_STATE: "the controller has gone silent",
}


def silence(ages_s: Mapping[topics.Topic, float], limit_s: float) -> Fault | None:
    """Names the first topic that is stale, or nearly so while another is.

    With no word from the servo drives no ramp can be steered, so the power is cut.
    """
    if max(ages_s.values(), default=0.0) <= limit_s:
        return None
    first = next(topic for topic in CAUSES if ages_s.get(topic, 0.0) > _NEARLY * limit_s)
    return Fault(CAUSES[first], cut_power=first is topics.SERVO_STATE)
