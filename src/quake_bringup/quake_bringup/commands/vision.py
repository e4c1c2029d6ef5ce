"""Calibrate and locate the stereo cameras, and measure a cable with them.

Example:
  quake vision calibrate boards --board 9x6 --square-mm 25 --out cameras
  quake vision locate on-deck.png --calibration cameras --board 9x6 --square-mm 25 --centre 0 0 0.4
  quake vision trace left.png --overlay traced.png
  quake vision reconstruct left.png right.png --calibration cameras --out harness.csv
"""

import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_runs import _output


def add_arguments(parser: ArgumentParser) -> None:
    tools = arguments.tools(parser)
    calibrate = tools("calibrate", "write ROS camera files from pictures of a board", _calibrate)
    calibrate.add_argument("folder", type=Path, help="with pairs such as left01.png, right01.png")
    text = "first fill FOLDER with this many pairs from the stereo topics"
    calibrate.add_argument("--live", type=int, metavar="N", help=text)
    calibrate.add_argument("--namespace", default="", metavar="NAME", help="of those topics")
    text = "the standard error of --square-mm, in per cent"
    calibrate.add_argument("--square-error", type=float, default=0.03, metavar="PC", help=text)
    arguments.add_out(calibrate)
    arguments.add_json(calibrate)

    locate = tools("locate", "write pose.yaml from a board lying on the platform", _locate)
    locate.add_argument("left", type=Path, help="the left camera's picture")
    text = "of the board, in the rig's frame (m)"
    locate.add_argument("--centre", type=float, nargs=3, required=True, metavar="V", help=text)
    text = "from the rig's x axis to the board's rows, as they run left to right in the picture"
    locate.add_argument("--yaw-deg", type=float, default=0.0, metavar="DEG", help=text)
    for tool in (calibrate, locate):
        add = tool.add_argument
        add("--board", required=True, metavar="9x6", help="inner corners; of ChArUco, squares")
        add("--square-mm", type=float, required=True, metavar="MM")
        add("--marker-mm", type=float, metavar="MM", help="says that the board is ChArUco")

    trace = tools("trace", "find a cable in one picture", _trace)
    trace.add_argument("picture", type=Path, help="grey or in colour")
    trace.add_argument("--out", type=Path, metavar="FILE.csv", help="a new file, for its path")
    text = "a new picture, with the path drawn on it"
    trace.add_argument("--overlay", type=Path, metavar="FILE.png", help=text)
    text = "the same view without the cable"
    trace.add_argument("--background", type=Path, metavar="FILE", help=text)

    measure = tools("reconstruct", "write a cable's centerline and twist", _reconstruct)
    for side in ("left", "right"):
        measure.add_argument(side, type=Path, help=f"the {side} picture")
    measure.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="a new file")
    text = "a new picture of both views, with the measured curve"
    measure.add_argument("--overlay", type=Path, metavar="FILE.png", help=text)
    text, sides = "the same views without the cable", ("LEFT", "RIGHT")
    measure.add_argument("--background", type=Path, nargs=2, default=(), metavar=sides, help=text)
    for tool, option, text in (
        (trace, "--point", "on the cable, in pixels from the top left corner"),
        (measure, "--point", "on the cable, in pixels from the left picture's top left corner"),
        (measure, "--right-point", "the same in the right picture, which seldom needs one"),
    ):
        tool.add_argument(option, type=float, nargs=2, metavar=("X", "Y"), help=text)
    for option, default, metavar, text in (
        ("--knock-deg", 0.0, "DEG", "the most that a camera may have turned unseen"),
        ("--skew-ms", 0.0, "MS", "the most that the two exposures may be apart"),
        ("--speed-m-s", 1.0, "V", "the cable's greatest speed, for --skew-ms"),
    ):
        measure.add_argument(option, type=float, default=default, metavar=metavar, help=text)
    for tool in (locate, measure):
        text = "with left.yaml and right.yaml"
        tool.add_argument("--calibration", type=Path, required=True, metavar="DIR", help=text)


def run(args: Namespace) -> int:
    args.tool(args)
    return 0


def _calibrate(args: Namespace) -> None:
    _output.require_free(args.out)
    from quake_vision import calibration
    from quake_vision.boards import Board

    board = Board.parse(args.board, args.square_mm, args.marker_mm)
    if not 0 <= args.square_error <= 5:
        raise InputError(f"--square-error is {args.square_error:g}, but must be from 0 to 5 (%)")
    if args.live is not None:
        arguments.require_ros()
        from quake_runs.nodes._client import require_valid_namespace
        from quake_vision.nodes.capture import capture

        least, most = calibration.LEAST_PAIRS, calibration.MAX_PAIRS
        if not least <= args.live <= most:
            raise InputError(f"--live is {args.live}, but must be from {least} to {most}")
        require_valid_namespace(args.namespace)
        print("Hold the board still in both views, then move and tilt it.", file=sys.stderr)
        for count in capture(_output.new_folder(args.folder), board, args.live, args.namespace):
            print(f"Saved pair {count} of {args.live}", file=sys.stderr)
    pairs = calibration.image_pairs(args.folder)
    found = calibration.calibrate(pairs, board, args.square_error / 100)
    found.stereo.save(_output.new_folder(args.out))
    figures = {"rms_px": found.rms_px, "baseline_m": found.stereo.baseline_m, "bow_m": found.bow_m}
    if args.json:
        print(_output.as_json(figures | {"pairs_used": found.pairs_used, "notes": found.notes}))
        return
    said = f"{found.rms_px:.3f} px RMS over {found.pairs_used} pairs"
    baseline = f"baseline {1000 * found.stereo.baseline_m:.2f} mm"
    _output.print_lines([*found.notes, f"{said}; {baseline}. Camera files: {args.out}"])


def _locate(args: Namespace) -> None:
    import numpy as np

    from quake_vision.boards import Board
    from quake_vision.calibration import locate
    from quake_vision.cameras import load_stereo, read_image

    if not np.isfinite([*args.centre, args.yaw_deg]).all():
        raise InputError("--centre and --yaw-deg must be finite")
    board = Board.parse(args.board, args.square_mm, args.marker_mm)
    stereo, image = load_stereo(args.calibration), read_image(args.left)
    pose = locate(stereo, image, board, np.array(args.centre), math.radians(args.yaw_deg))
    pose.save(_output.new_file(args.calibration / "pose.yaml"))
    print("The left camera is at x {:.4f}, y {:.4f}, z {:.4f} m".format(*pose.position_m))


def _trace(args: Namespace) -> None:
    from quake_runs._studies.tracing import write_trace

    files = args.picture, args.out, args.overlay, args.background
    _output.print_lines(write_trace(*files, args.point))


def _reconstruct(args: Namespace) -> None:
    from quake_runs._studies.centerline import write_centerline
    from quake_vision._agreement import Allowance

    allowance = Allowance(args.knock_deg, args.skew_ms, args.speed_m_s)
    files = args.out, args.calibration, args.left, args.right, args.overlay
    points_px = args.point, args.right_point
    print(write_centerline(*files, allowance, backgrounds=args.background, points_px=points_px))
