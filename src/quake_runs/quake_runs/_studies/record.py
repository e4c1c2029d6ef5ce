"""What a record holds, and what it would feel like."""

import dataclasses
from typing import Any, NamedTuple, Self

from quake_runs._output import table_lines
from quake_seismic.intensity import jma_reported
from quake_seismic.measures import AxisMeasures, Intensities, measure_axis, measure_intensities
from quake_seismic.record import Component, Record

_DRIFT_NOTE = "Plain integration of {} drifts, so its PGV and PGD are of the motion above 0.1 Hz"
_MEASURES = {
    "PGA (m/s²)": "pga_m_s2",
    "PGV (m/s)": "pgv_m_s",
    "PGD (m)": "pgd_m",
    "Arias intensity (m/s)": "arias_m_s",
    "Significant duration (s)": "significant_duration_s",
}


class Description(NamedTuple):
    record: Record
    damping: float
    parts: dict[Component, AxisMeasures]
    felt: Intensities

    @classmethod
    def of(cls, record: Record, damping: float) -> Self:
        parts = {c: measure_axis(c.acceleration, c.dt_s, damping) for c in record.components}
        return cls(record, damping, parts, measure_intensities(record.table(), record.dt_s))

    @property
    def notes(self) -> list[str]:
        drifting = [part._label for part, measures in self.parts.items() if measures.drifts]
        return [*self.record.notes, *map(_DRIFT_NOTE.format, drifting)]

    def data(self) -> dict[str, Any]:
        components = [
            {"name": c.name, "axis": c.axis, "dt_s": c.dt_s, "samples": c.acceleration.size}
            | {"bearing_deg": c._bearing_deg}
            | dataclasses.asdict(measures)
            for c, measures in self.parts.items()
        ]
        return {
            "name": self.record.name,
            "components": components,
            **dataclasses.asdict(self.felt),
            "history": self.record.history,
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        felt = self.felt
        jma = "none" if felt.jma_intensity is None else f"{jma_reported(felt.jma_intensity):.1f}"
        return [
            self.record.name,
            *self.record.history,
            "",
            *table_lines(self._table()),
            "",
            f"JMA intensity {jma} (class {felt.jma_class or 0}); "
            f"long-period class {felt.long_period_class} "
            f"({100 * felt.long_period_sva_m_s:.0f} cm/s)",
            f"Estimated MMI {felt.estimated_mmi:.1f}; estimated MSK-64 {felt.estimated_msk64:.1f}",
            f"Vibration dose {felt.vibration_dose_m_s1_75:.2f} m/s^1.75 (ISO 2631)",
            *(f"Note: {note}" for note in self.notes),
        ]

    def _table(self) -> list[list[str]]:
        parts, measured = list(self.parts), list(self.parts.values())
        rows = [
            ["Axis", *(part._label for part in parts)],
            ["Channel", *(part.name[:24] for part in parts)],
            ["Samples", *(str(part.acceleration.size) for part in parts)],
            ["Step (s)", *(f"{part.dt_s:.4g}" for part in parts)],
        ]
        for label, field in _MEASURES.items():
            rows.append([label, *(f"{getattr(each, field):.4g}" for each in measured)])
        for period in measured[0].psa_m_s2:
            label = f"PSA at {period} s, {100 * self.damping:g} % (m/s²)"
            rows.append([label, *(f"{each.psa_m_s2[period]:.4g}" for each in measured)])
        return rows
