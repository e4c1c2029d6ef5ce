"""Strike the rig with each fault in each situation, with a seated rider, and see how it ends.

The exit status is 1 if any strike ends other than it should. On the emulators the whole campaign
takes hours, so choose among the strikes.
"""

import argparse
import contextlib
import itertools
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from campaign import procedure
from campaign.faults import FAULTS, SITUATIONS, can_occur

from quake_description.errors import QuakeError
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_runs._bags.log import read_run


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("faults", nargs="*", metavar="FAULT", help="by name; default: all")
    add("--situation", action="append", choices=list(map(str, SITUATIONS)), help="default: all")
    add("--drive-mode", action="append", choices=("speed", "torque"), help="default: both")
    add("--sample", type=int, metavar="N", help="strike each fault in only N seeded situations")
    add("--beat", action="store_true", help="play sine-beat-xy, which is faster than El Centro")
    add("--in-process", action="store_true", help="on simulated time, with no drivers")
    return parser.parse_args()


def chosen_strikes(args, drive_mode):
    for fault in FAULTS:
        if args.faults and fault.name not in args.faults:
            continue
        situations = [s for s in SITUATIONS if str(s) in (args.situation or [str(s)])]
        situations = [s for s in situations if can_occur(fault, s)]
        random.Random(f"{fault.name} {drive_mode}").shuffle(situations)
        yield from ((fault, situation) for situation in situations[: args.sample])


def in_process(strikes, drive_mode, request):
    from campaign.in_process import InProcessRig

    options, rigs = RunOptions(drive_mode=drive_mode), {}
    record = procedure.Record(options, request)
    for fault, situation in strikes:
        if situation not in rigs:
            rigs[situation] = InProcessRig(options)
            procedure.reach(rigs[situation], situation, record)
        yield procedure.strike(rigs[situation].copy(), fault, situation, record, options)


def on_the_emulators(strikes, drive_mode, request):
    """One rig takes strike after strike, until one of them ends it."""
    options = RunOptions(hardware="emulated", drive_mode=drive_mode)
    record, waiting = procedure.Record(options, request), list(strikes)
    while waiting:
        with tempfile.TemporaryDirectory() as folder:
            try:
                yield from on_one_rig(waiting, record, options, Path(folder))
            except (AssertionError, QuakeError) as error:
                waiting.pop(0)
                yield procedure.Result(["it could not be struck"], str(error), *[np.nan] * 4)


def on_one_rig(waiting, record, options, folder):
    """Takes each strike out of `waiting` once it has a result."""
    from campaign import emulated

    with contextlib.ExitStack() as stack:
        fault, situation = waiting[0]
        if fault.strike == "client":
            words = (
                *record.request.sources,
                "--fit",
                *["--trim"] * record.request.source_options.trim,
            )
            rig = stack.enter_context(emulated.playing_for_a_client(options, folder, words))
            tick = record.centre if situation.at_centre else record.worst
            assert rig.wait(lambda: rig.index >= tick, 120), rig.causes
        else:
            rig = stack.enter_context(emulated.started(options, folder))
            procedure.reach(rig, situation, record)
        while True:
            result = procedure.strike(rig, fault, situation, record, options)
            if fault.ends_the_rig or not waiting[1:] or waiting[1][0].strike == "client":
                break
            try:
                rig.recover()
            except (AssertionError, QuakeError) as error:
                result.problems.append(f"there was no way back: {error}")
                break
            waiting.pop(0)
            yield result
            fault, situation = waiting[0]
            procedure.reach(rig, situation, record)
    if situation.mode == Mode.PLAYING and len(read_run(folder)[0]) * options.tick_s < 3:
        result.problems.append("the bag lacks the run")
    waiting.pop(0)
    yield result


def cells(results):
    """The worst of each figure."""
    worst = np.fmax.reduce([result[2:] for result in results])
    detected = "" if np.isnan(worst[0]) else f"{1000 * worst[0]:.0f}"
    return f"{detected} | {1000 * worst[1]:.0f} | {worst[2]:.1f} | {worst[3]:.2f}"


def main(args):
    figures = "Detected (ms) | Moved on (mm) | Peak (m/s²) | At an end stop (m/s)"
    print(f"| Fault | Situation | Mode | {figures} | Cause given |\n{'|---' * 8}|")
    struck = []
    for drive_mode in args.drive_mode or ("speed", "torque"):
        strikes = list(chosen_strikes(args, drive_mode))
        request = procedure.BEAT if args.beat else procedure.EL_CENTRO
        results = (in_process if args.in_process else on_the_emulators)(
            strikes, drive_mode, request
        )
        for (fault, situation), result in zip(strikes, results, strict=True):
            said = "".join(f"FAILED, {problem}. " for problem in result.problems) + result.cause
            row = f"| {fault.name} | {situation} | {drive_mode} | {cells([result])} | {said} |"
            print(row, flush=True)
            struck.append((FAULTS.index(fault), situation, result))

    print(f"\n| Fault, while playing | {figures} |\n{'|---' * 5}|")
    playing = sorted((index, result) for index, s, result in struck if s.mode == Mode.PLAYING)
    for index, group in itertools.groupby(playing, lambda pair: pair[0]):
        print(f"| {FAULTS[index].name} | {cells([result for _, result in group])} |")
    failures = sum(bool(result.problems) for _, _, result in struck)
    print(f"\n{len(struck) - failures} of {len(struck)} strikes ended as they should")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(arguments()))
