"""Identify a harness's rigidity, and compare its measured shape with the rod model.

Example:
  quake harness validate --setup gimbal --frames 10 --out runs/harness
  quake harness fit-ei examples/cantilever.csv --length 0.3
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_description.rig import GRAVITY_M_S2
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


def _fit(args: Namespace, name: str, columns: tuple[str, ...], fit: Any) -> None:
    from quake_seismic.columns import read_columns

    table = read_columns(args.file, columns)
    try:
        found = fit(*(table[column] for column in columns))
    except InputError as error:
        raise InputError(f"{args.file}: {error}") from None
    figures = {f"{name}_n_m2": found.value_n_m2, "sigma_n_m2": found.sigma_n_m2}
    figures[f"residual_{'n_m' if name == 'gj' else 'm'}"] = found.residual
    said = f"{name.upper()} = {found.value_n_m2:.5g} ± {found.sigma_n_m2:.2g} N m²"
    print(_output.as_json(figures) if args.json else said)


def _bending(args: Namespace) -> None:
    from quake_sim.harness.rigidity import bending

    _fit(args, "ei", ("load_n", "deflection_m"), partial(bending, length_m=args.length))


def _torsion(args: Namespace) -> None:
    from quake_sim.harness.rigidity import torsion

    _fit(args, "gj", ("twist_rad", "torque_n_m"), partial(torsion, length_m=args.length))


def _hanging(args: Namespace) -> None:
    import numpy as np

    from quake_sim.harness.rigidity import hanging

    pose = None
    if args.calibration:
        from quake_vision.cameras import load_pose

        if not (pose := load_pose(args.calibration)):
            raise InputError(f"{args.calibration}: has no pose.yaml. Run `quake vision locate`")

    def fit(*columns: Any) -> Any:
        points_m = pose.apply(np.column_stack(columns)) if pose else np.column_stack(columns)
        return hanging(points_m, np.array([0, 0, -GRAVITY_M_S2]), args.mass_kg_m)

    _fit(args, "ei", ("x_m", "y_m", "z_m"), fit)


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
