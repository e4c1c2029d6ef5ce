"""From a digitiser's counts to acceleration, through the response that StationXML states."""

import copy
import math
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import fft

from quake_description.arrays import Array
from quake_seismic._numerics import fast_fft_size
from quake_seismic.formats.file import File, Trace
from quake_seismic.units import Unit, parse_unit

_PASSBAND_HZ = np.geomspace(2.0, 8.0, 5)  # where every sensor of earthquakes is at its best
_FLAT_WITHIN = 0.05
_JUDGED_HZ = (0.1, 25.0)
# Where a sensor hears less than this share, more gain would only bring up its noise.
_LEAST_SHARE_BELOW = 0.001
_LEAST_SHARE_ABOVE = 0.1
_GAINS_AGREE_WITHIN = 0.05
_ABSURD_RATIO = 1000.0


class _Heard(NamedTuple):
    """Counts to an SI unit of the quantity of this `order`: in the passband, and by frequency."""

    order: int
    gain: float
    gains: Array


def is_stated(response: Any) -> bool:
    return bool(response and getattr(response.instrument_sensitivity, "value", None))


def removed(file: File, trace: Trace, response: Any) -> Trace:
    """The trace in m/s². A seismometer's is second best, since strong motion clips it."""
    sensitivity = response.instrument_sensitivity
    unit = parse_unit(sensitivity.input_units or "")
    if unit is None or not trace.dt_s:
        raise file.error(f"'{trace.name}' measures {sensitivity.input_units}, not motion")
    counts = trace.values - trace.values.mean()
    size = fast_fft_size(2 * counts.size)
    frequencies_hz = np.maximum(fft.rfftfreq(size, trace.dt_s), 1e-6)
    heard = _heard(file, trace.name, response, unit, frequencies_hz)
    judged = (frequencies_hz >= _JUDGED_HZ[0]) & (frequencies_hz <= _JUDGED_HZ[1])
    is_flat = np.allclose(np.abs(heard.gains[judged] / heard.gain), 1, rtol=0, atol=_FLAT_WITHIN)
    if is_flat and heard.order == 2:
        values = counts / heard.gain
    else:
        shares = np.where(frequencies_hz < _PASSBAND_HZ[0], _LEAST_SHARE_BELOW, _LEAST_SHARE_ABOVE)
        inverse = heard.gains.conj() / np.maximum(abs(heard.gains), shares * abs(heard.gain)) ** 2
        # Mirrored ends have no step for the inverse filter to ring at.
        spectrum = fft.rfft(np.pad(counts, (0, size - counts.size), mode="symmetric"))
        spectrum *= inverse * (1j * math.tau * frequencies_hz) ** (2 - heard.order)
        values = fft.irfft(spectrum, size)[: counts.size]
    per = ("rad" if unit.angular else "m") + ("", "/s", "/s²")[heard.order]
    file.note(
        f"raw counts, converted with the station's response ({heard.gain:.6g} counts per {per}"
        f"{'' if is_flat else ', and not flat'})"
    )
    return replace(
        trace, values=values, unit=Unit(1.0, 2, unit.angular), _second_best=heard.order < 2
    )


def _heard(file: File, name: str, response: Any, unit: Unit, frequencies_hz: Array) -> _Heard:
    """Whatever unit the gain is stated in, the sensor's own is the one in which it is flattest."""
    sensitivity = response.instrument_sensitivity
    wanted_hz = np.concatenate([[sensitivity.frequency or 1.0], _PASSBAND_HZ, frequencies_hz])
    staged = _of_the_stages(file, name, response, wanted_hz)
    stated = _gain(file, name, sensitivity.value / unit.to_si, response, staged)
    shape = np.ones(wanted_hz.size) if staged is None else staged / abs(staged[0])
    by_order = [stated * shape * (1j * math.tau * wanted_hz) ** (unit.order - n) for n in range(3)]
    passband = slice(1, 1 + _PASSBAND_HZ.size)
    order = int(np.ptp(np.log(np.abs(by_order)[:, passband]), axis=1).argmin())
    gains = by_order[order]
    middle = gains[passband].mean()
    is_stated_in_the_passband = abs(abs(gains[0] / middle) - 1) < _FLAT_WITHIN
    gain = math.copysign(abs(gains[0] if is_stated_in_the_passband else middle), middle.real)
    return _Heard(order, gain, gains[passband.stop :])


def _shaping_stages(response: Any) -> int:
    """How many stages there are up to the last of poles and zeros. Later ones only decimate."""
    stages = enumerate(response.response_stages, 1)
    shaping = (
        n
        for n, stage in stages
        if hasattr(stage, "poles") or hasattr(stage, "response_list_elements")
    )
    return max(shaping, default=0)


def _of_the_stages(file: File, name: str, response: Any, frequencies_hz: Array) -> Array | None:
    """The complex response of the shaping stages to SI units, or None if there are none."""
    if not (last := _shaping_stages(response)):
        return None
    response = copy.deepcopy(response)
    for stage in response.response_stages:
        # evalresp needs every gain, though the shape does not depend on them.
        stage.stage_gain = stage.stage_gain or 1.0
        if stage.stage_gain_frequency is None:
            stage.stage_gain_frequency = float(frequencies_hz[0])
    try:
        with warnings.catch_warnings(action="ignore"):
            staged: Array = response.get_evalresp_response_for_frequencies(
                frequencies_hz, "DEF", end_stage=last, hide_sensitivity_mismatch_warning=True
            )
    except Exception as error:  # obspy raises bare Exception for a faulty response
        cause = " ".join(str(error).split())[:200]
        raise file.error(f"the response of '{name}' cannot be used: {cause}") from None
    if not (np.isfinite(staged).all() and staged[: 1 + _PASSBAND_HZ.size].all()):
        raise file.error(f"the response of '{name}' cannot be used: it is zero, or not finite")
    return staged


def _gain(file: File, name: str, stated: float, response: Any, staged: Array | None) -> float:
    """Counts to an SI unit at the sensitivity's frequency. The stages' shape has its own sign."""
    if staged is None:
        return stated
    stages = response.response_stages
    gains = [stage.stage_gain or 1.0 for stage in stages]
    later = math.prod(gains[_shaping_stages(response) :])
    sign = -1.0 if later < 0 or stated < 0 < min(gains) else 1.0
    is_whole = all(s.stage_gain for s in stages) and "count" in str(stages[-1].output_units).lower()
    ratio = abs(staged[0] * later / stated) if is_whole else 1.0
    if abs(ratio - 1) <= _GAINS_AGREE_WITHIN:
        return sign * abs(stated)
    # The sensitivity is only a summary of the stages, but stages too may be mistyped.
    trusted = 1 / _ABSURD_RATIO < ratio < _ABSURD_RATIO
    file._doubt(
        f"the StationXML contradicts itself: the stages of '{name}' give {ratio:.3g} times its "
        f"stated sensitivity. The {'stages were' if trusted else 'sensitivity was'} used, so "
        "check the peak"
    )
    return sign * abs(stated) * (ratio if trusted else 1)
