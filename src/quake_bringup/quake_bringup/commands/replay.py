"""Republish a recording for RViz and the console. It can never move a rig.

Example:
  quake replay runs/first --speed 20
"""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import _guards, arguments
from quake_description.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, metavar="RUN_OR_BAG")
    add("--speed", type=float, default=1.0, metavar="K", help="times real time; default: 1")
    add("--loop", action="store_true", help="start again at the end, until Ctrl-C")
    add("--namespace", default="replay", metavar="NAME", help="default: replay")
    arguments.add_rig_name(parser)


def run(args: Namespace) -> int:
    arguments.require_ros()
    from quake_bringup.replay import recorded_rig, replay_nodes
    from quake_graph._processes import NodeProcesses
    from quake_runs.nodes._client import require_valid_namespace

    require_valid_namespace(args.namespace)
    rig = recorded_rig(args.recording, args.rig)
    nodes = replay_nodes(args.recording, rig, args.namespace, args.speed, args.loop)
    _guards.say_who_can_reach_the_rig()
    with NodeProcesses(nodes, args.namespace) as processes:
        print(f"Replaying. To watch: quake console --namespace {args.namespace}", flush=True)
        while not (ended := processes.first_ended()):
            time.sleep(0.1)
        if ended[1]:
            raise InputError(processes.last_words(ended[0]))
    return 0
