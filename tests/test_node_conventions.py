"""What ROS users expect of a node: declared parameters, a goal's status, and no heed to a bag."""

import contextlib
import importlib
from importlib.metadata import entry_points

import pytest
from quake_interfaces.action import PlayMotion
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParameters
from rclpy.action import ActionServer
from rclpy.parameter import Parameter

from quake_bringup.nodes.session import running_rig
from quake_console.nodes._link import Link
from quake_control.plan import Request
from quake_description.errors import InputError, LimitError
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_graph import topics
from quake_graph.nodes import runtime
from quake_runs.nodes._client import _result_of, connect
from quake_runs.nodes.markers import MarkersNode

pytestmark = pytest.mark.usefixtures("ros_domain")


@contextlib.contextmanager
def started(kind, *assignments):
    words = [word for each in assignments for word in ("-p", each)]
    with runtime.ros_context(["--ros-args", "--disable-external-lib-logs", *words]):
        node = kind()
        try:
            yield node
        finally:
            node.destroy_node()


def status_publisher(client):
    kind = runtime.message_class(topics.RIG_STATUS)
    return client.create_publisher(kind, "rig/status", runtime.quality(topics.RIG_STATUS, 1))


def test_every_installed_node_lists_its_parameters():
    names = {e.module for e in entry_points(group="console_scripts") if e.module[:6] == "quake_"}
    modules = [importlib.import_module(name) for name in names if ".nodes." in name]
    assert len(modules) >= 18
    for module in modules:
        (kind,) = (
            value
            for value in vars(module).values()
            if isinstance(value, type) and issubclass(value, runtime.RigNode)
            if value.__module__ == module.__name__
        )
        assert "_own_parameters" in vars(kind), kind


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["payload_kgs:=80.0"], "no parameter 'payload_kgs'. Did you mean 'payload_kg'"),
        (["colour:=red"], "no parameter 'colour'. It has: rig, "),
        (["payload_kg:=heavy"], "payload_kg is 'heavy', but must be a number"),
        (["payload_kg:=-1.0"], "must be at least 0"),
        (["payload_kg:=.nan"], "payload_kg is"),
        (["seed:=1.5"], "must be a whole number"),
        (["occupant:=lying"], "one of: standing, seated, specimen"),
        (["replay:=2"], "true or false"),
        (["use_sim_time:=true", "hardware:=emulated"], "use_sim_time is for the twin"),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(assignments, message):
    with pytest.raises(InputError, match=message), started(MarkersNode, *assignments):
        pass


def test_a_whole_number_serves_for_a_mass():
    with started(MarkersNode, "payload_kg:=80") as node:
        assert node.rig.payload.mass_kg == node.get_parameter("payload_kg").value == 80.0


def test_a_users_node_may_have_parameters_of_its_own():
    class Mine(runtime.RigNode):
        def __init__(self):
            super().__init__("mine")

    with started(Mine, "gain:=2.0") as node:
        assert (node.setting("gain", 1.0), node.setting("bias", 0.5)) == (2.0, 0.5)


def test_a_running_rig_describes_its_parameters_and_stops_for_a_played_bag():
    with running_rig(RunOptions(), None) as (client, nodes):

        def call(node, name, kind, **fields):
            service = client.create_client(kind, f"{node}/{name}")
            assert client.wait(service.service_is_ready, 30)
            answer = service.call_async(kind.Request(**fields))
            assert client.wait(answer.done, 30)
            return answer.result()

        def accepts(node, name, value):
            change = [Parameter(name, value=value).to_parameter_msg()]
            (result,) = call(node, "set_parameters", SetParameters, parameters=change).results
            return result.successful

        for node in nodes.processes:
            names = call(node, "list_parameters", ListParameters).result.names
            described = call(node, "describe_parameters", DescribeParameters, names=names)
            for each in described.descriptors:
                assert each.description and each.type and not each.dynamic_typing, each
                assert each.read_only != ((node, each.name) == ("supervisor", "occupant")), each
                if each.name in ("payload_kg", "seed"):
                    assert each.floating_point_range or each.integer_range
            assert "payload_kg" in names
        assert not accepts("controller", "payload_kg", 50.0)
        assert not accepts("supervisor", "occupant", "lying")
        assert accepts("supervisor", "occupant", "standing")
        assert client.wait(lambda: client.status.occupant == "standing", 30)

        client.request("arm")
        assert client.wait(lambda: client.status.mode == Mode.ARMED, 60)
        # The bag of a headless run has this topic, and no status.
        client.create_publisher(runtime.message_class(topics.SERVO_STATE), "servo/state", 1)
        assert client.wait(lambda: client.status.mode == Mode.FAULTED, 30)
        assert "another program publishes" in client.status.cause
        with pytest.raises(LimitError, match="another program"):
            client.request("arm")


def test_a_played_bag_cannot_power_a_node():
    kind = runtime.message_class(topics.RIG_STATUS)
    with connect() as client:
        node = MarkersNode()
        client.executor.add_node(node)
        own = status_publisher(client)
        own.publish(kind(mode=Mode.DISARMED, cause="live"))
        assert client.wait(lambda: node.status.cause == "live", 30)
        recorded = status_publisher(client)
        recorded.publish(kind(mode=Mode.PLAYING, powered=True))
        assert client.wait(lambda: client.status and client.status.powered, 30)
        assert not client.wait(lambda: node.status.powered, 0.5)
        client.destroy_publisher(recorded)
        client.while_waiting = lambda: own.publish(kind(mode=Mode.DISARMED, cause="again"))
        assert client.wait(lambda: node.status.cause == "again", 30)
        node.destroy_node()


@pytest.mark.parametrize(("ending", "code"), [("abort", 4), ("succeed", 0)])
def test_an_empty_result_is_done_only_if_the_goal_succeeded(ending, code):
    def execute(goal):
        getattr(goal, ending)()
        return PlayMotion.Result()

    with connect() as client:
        server = ActionServer(client, PlayMotion, topics.PLAY_MOTION, execute)
        assert client.wait(client.player.server_is_ready, 30)
        goal = client.start(Request(("sine-beat-x",)))
        response = goal.get_result_async()
        assert client.wait(response.done, 30)
        assert _result_of(response.result()).code == code
        link = Link(client)
        for_the_console = link.result(goal)
        client.while_waiting = link.spin_once
        assert client.wait(for_the_console.done, 30)
        assert for_the_console.result().result.code == code
        server.destroy()
