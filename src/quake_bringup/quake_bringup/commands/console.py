"""Serve the operator's web page. It joins a rig that is running here, or else starts one.

Example:
  quake console --runs runs
"""

import contextlib
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import _guards, arguments
from quake_description.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="any but loopback needs a token in QUAKE_CONSOLE_TOKEN")
    add("--port", type=int, default=8770, help="default: 8770; 0 takes a free one")
    add("--runs", type=Path, default=Path("runs"), metavar="DIR", help="for runs and uploads")
    add("--attach", action="store_true", help="start no rig: wait for one to be launched")
    arguments.add_rig(parser)


def run(args: Namespace) -> int:
    arguments.require_ros()
    from quake_bringup.nodes.session import running_rig
    from quake_console import _access, _serving
    from quake_console._library import Library
    from quake_console.nodes._link import Link
    from quake_graph.claim import claim
    from quake_runs.nodes._client import connect, require_valid_namespace

    token, namespace = os.environ.get(_access.TOKEN_VARIABLE, ""), args.namespace or ""
    _access.require_protected(args.host, token)
    require_valid_namespace(namespace)
    if args.headless:
        raise InputError("the console is a client of the ROS graph, so it cannot be --headless")
    if free := claim(namespace):
        free.close()
    with _serving.listen(args.host, args.port) as listener, contextlib.ExitStack() as stack:
        library = Library(args.runs)
        if args.attach or not free:
            print(f"Joining the rig in /{namespace.strip('/')}, with its own options", flush=True)
            client = stack.enter_context(connect(namespace))
        else:
            options = arguments.run_options(args)
            arguments.runner(args).require_possible(options)
            print("Starting the rig, disarmed", flush=True)
            client, _ = stack.enter_context(running_rig(options, None, namespace))
        host = f"[{args.host}]" if ":" in args.host else args.host
        query = "?token=…" if token else ""
        print(f"Console: http://{host}:{listener.getsockname()[1]}/{query}", flush=True)
        if free and not args.attach:
            _guards.say_who_can_reach_the_rig()
        _serving.serve(Link(client), library, listener, token)
    return 0
