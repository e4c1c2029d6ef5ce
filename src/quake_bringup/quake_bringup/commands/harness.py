"""Identify a harness's rigidity, and compare its measured shape with the rod model.

Example:
  quake harness validate --setup gimbal --frames 10 --out runs/harness
  quake harness fit-ei examples/cantilever.csv --length 0.3
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    tools = arguments.tools(parser)
    bending = tools("fit-ei", "EI from a cantilever's columns load_n and deflection_m", _bending)
    torsion = tools("fit-gj", "GJ from the columns twist_rad and torque_n_m", _torsion)
    hanging = tools("fit-shape", "EI from a hanging shape's columns x_m, y_m and z_m", _hanging)
    for tool in (bending, torsion, hanging):
        tool.add_argument("file", type=Path, metavar="FILE.csv")
        arguments.add_json(tool)
    for tool in (bending, torsion):
        tool.add_argument("--length", type=float, required=True, metavar="M", help="free length")
    hanging.add_argument("--mass-kg-m", type=float, required=True, metavar="KG_M")
    text = "for points in the camera's frame, the folder with its pose.yaml; else z is up"
    hanging.add_argument("--calibration", type=Path, metavar="DIR", help=text)

    validate = tools("validate", "compare measured with modelled shape, twist and force", _validate)
    text = "gimbal (default), platform, or a set-up file"
    validate.add_argument("--setup", default="gimbal", metavar="NAME_OR_FILE", help=text)
    arguments.add_rig_name(validate)
    arguments.add_out(validate)
    arguments.add_seed(validate)
    add = validate.add_argument_group("simulated, which is the default").add_argument
    add("--frames", type=int, default=40, metavar="N", help="default: 40")
    add(
        "--rigidity-ratio", type=float, default=1.0, metavar="K", help="the specimen over the model"
    )
    add = validate.add_argument_group("from a recording").add_argument
    add("--bag", type=Path, help="with harness/centerline, and gimbal/state or platform/state")
    add("--calibration", type=Path, metavar="DIR", help="measure the bag's images with this")
    add("--with-harness", type=Path, metavar="CSV", help="the gauge's t_s and force_n")
    add("--without-harness", type=Path, metavar="CSV", help="the same motion, to take friction out")


def run(args: Namespace) -> int:
    args.tool(args)
    return 0


def _bending(args: Namespace) -> None:
    from quake_runs._studies import rigidity

    print(rigidity.from_bending(args.file, args.length).said(as_json=args.json))


def _torsion(args: Namespace) -> None:
    from quake_runs._studies import rigidity

    print(rigidity.from_torsion(args.file, args.length).said(as_json=args.json))


def _hanging(args: Namespace) -> None:
    from quake_runs._studies import rigidity

    found = rigidity.from_hanging(args.file, args.mass_kg_m, args.calibration)
    print(found.said(as_json=args.json))


def _validate(args: Namespace) -> None:
    _output.require_free(args.out)
    from tqdm import tqdm

    from quake_runs._harness import validation
    from quake_runs._harness.recording import load_setup, record_sweep
    from quake_sim.harness.sweep import Sweep

    setup, gauges = load_setup(args.setup, args.rig), (args.with_harness, args.without_harness)
    if args.bag:
        _output.print_lines(
            validation.report_bag(args.bag, args.out, setup, args.calibration, gauges)
        )
        return
    if args.calibration or any(gauges):
        raise InputError("--calibration and the gauge's files go with --bag")
    validation.require_sweep_options(args.frames, args.rigidity_ratio)
    sweep = Sweep(setup, args.rigidity_ratio, abs(args.seed))
    outcomes = record_sweep(_output.new_folder(args.out), setup, sweep, args.frames)
    notes = list(filter(None, tqdm(outcomes, total=args.frames, unit=" pairs", disable=None)))
    _output.print_lines(validation.report_sweep(args.out, setup, notes))
