"""Say what a record holds and what it would feel like, before any conditioning.

Example:
  quake info el-centro-1940 --plot runs/el-centro.png
"""

import dataclasses
from argparse import ArgumentParser, Namespace
from pathlib import Path

from quake_bringup import arguments
from quake_description.errors import InputError
from quake_runs import _output

_DRIFT_NOTE = "Plain integration of {} drifts, so its PGV and PGD are of the motion above 0.1 Hz"


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_sources(parser)
    arguments.add_seed(parser)
    arguments.add_json(parser)
    parser.add_argument("--damping", type=float, default=0.05, help="of the spectra; default 0.05")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a new .png, .svg or .pdf")


def run(args: Namespace) -> int:
    from quake_seismic.measures import measure_axis, measure_intensities
    from quake_seismic.sources import load_source

    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{args.plot}: a plot's name must end in .png, .svg or .pdf")
    record = load_source(args.sources, arguments.source_options(args)).prepared()
    parts = {c: measure_axis(c.acceleration, c.dt_s, args.damping) for c in record.components}
    felt = measure_intensities(record.table(), record.dt_s)
    notes = [*record.notes, *(_DRIFT_NOTE.format(c.axis) for c, m in parts.items() if m.drifts)]
    if args.plot:
        from quake_runs._report.record_figure import record_figure

        record_figure(record, args.damping).savefig(_output.new_file(args.plot), dpi=110)
    if args.json:
        components = [
            {"name": c.name, "axis": c.axis, "dt_s": c.dt_s, "samples": c.acceleration.size}
            | dataclasses.asdict(measures)
            for c, measures in parts.items()
        ]
        about = {"name": record.name, "components": components, **dataclasses.asdict(felt)}
        print(_output.as_json(about | {"history": record.history, "notes": notes}))
        return 0

    from quake_seismic.intensity import jma_reported

    rows = {
        "Axis": [c.axis for c in parts],
        "Channel": [c.name[:24] for c in parts],
        "Samples": [str(c.acceleration.size) for c in parts],
        "Step (s)": [f"{c.dt_s:.4g}" for c in parts],
    }
    for label, field in (
        ("PGA (m/s²)", "pga_m_s2"),
        ("PGV (m/s)", "pgv_m_s"),
        ("PGD (m)", "pgd_m"),
        ("Arias intensity (m/s)", "arias_m_s"),
        ("Significant duration (s)", "significant_duration_s"),
    ):
        rows[label] = [f"{getattr(measures, field):.4g}" for measures in parts.values()]
    for period in next(iter(parts.values())).psa_m_s2:
        label = f"PSA at {period} s, {100 * args.damping:g} % (m/s²)"
        rows[label] = [f"{measures.psa_m_s2[period]:.4g}" for measures in parts.values()]
    jma = "none" if felt.jma_intensity is None else f"{jma_reported(felt.jma_intensity):.1f}"
    _output.print_lines(
        [
            *(record.name, *record.history, ""),
            *_output.table_lines([[label, *cells] for label, cells in rows.items()]),
            "",
            f"JMA intensity {jma} (class {felt.jma_class or 0}); "
            f"long-period class {felt.long_period_class} "
            f"({100 * felt.long_period_sva_m_s:.0f} cm/s)",
            f"Estimated MMI {felt.estimated_mmi:.1f}; estimated MSK-64 {felt.estimated_msk64:.1f}",
            f"Vibration dose {felt.vibration_dose_m_s1_75:.2f} m/s^1.75 (ISO 2631)",
            *(f"Note: {note}" for note in notes),
        ]
    )
    return 0
