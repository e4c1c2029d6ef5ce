"""The harness in a run's `metrics.json`. Every run imports this, so it needs no library."""

from dataclasses import dataclass

UNFINISHED = "The harness was not measured to the end"  # begins a note of the run


@dataclass(frozen=True)
class HarnessFigures:
    """What was not measured, or could not be modelled, is None. Times are from the motion's start.

    The length seen is the median over the pairs. `modelled_radius_where_seen_m` is found as the
    measured one is, at the same moments and on the same stretch; `modelled_radius_m` is of the
    whole harness, clamps included. Twist is the most between two points of one pair.
    """

    simulated: bool
    pairs_taken: int
    pairs_measured: int
    pairs_a_second: float
    length_m: float | None = None
    length_seen_m: float | None = None
    least_length_seen_m: float | None = None
    shape_rms_m: float | None = None
    shape_worst_m: float | None = None
    median_sigma_m: float | None = None
    least_bend_radius_m: float | None = None
    least_bend_radius_at_s: float | None = None
    modelled_radius_where_seen_m: float | None = None
    modelled_radius_m: float | None = None
    share_with_twist: float | None = None
    peak_twist_rad: float | None = None
    modelled_peak_twist_rad: float | None = None
    twist_rms_rad: float | None = None
    peak_force_n: float | None = None
    peak_torque_n_m: float | None = None
    notes: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        """For a terminal."""
        parts = [f"{self.pairs_measured} of {self.pairs_taken} pairs measured"]
        if self.length_seen_m is not None:
            parts.append(f"{length_seen(self.length_seen_m, self.length_m)} seen")
        if self.shape_rms_m is not None:
            parts.append(f"{1000 * self.shape_rms_m:.2f} mm RMS from the rod")
        if self.least_bend_radius_m is not None:
            parts.append(f"least bend radius seen {1000 * self.least_bend_radius_m:.0f} mm")
        label = "Harness (simulated)" if self.simulated else "Harness"
        return [f"{label}: {'; '.join(parts)}", *(f"  {note}" for note in self.notes)]


def length_seen(seen_m: float, length_m: float | None) -> str:
    whole = f" of {length_m:.3g} m ({100 * seen_m / length_m:.0f} %)" if length_m else ""
    return f"{seen_m:.3f} m{whole}"
