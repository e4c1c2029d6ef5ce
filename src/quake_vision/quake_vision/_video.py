"""Measuring a video, in which each pair is helped by those before it."""

from dataclasses import replace
from functools import partial

import numpy as np

from quake_vision import _agreement, _choosing, _landmarks, matching
from quake_vision._agreement import Allowance, Doubt
from quake_vision._choosing import Choice
from quake_vision._clamps import Clamps
from quake_vision._drift import Drift
from quake_vision._hints import Hints
from quake_vision._motion import Flow, Motion
from quake_vision._pair import Pair
from quake_vision._room import Room
from quake_vision._turns import Turns
from quake_vision.cameras import Image, Stereo, grey
from quake_vision.centerline import Centerline, _fitted, _from_traces
from quake_vision.tracing import Trace

_S_PER_NS = 1e-9
_MEMORY = 10  # pairs in a row that may fail, before the cable is looked for afresh
_CLAMP_PX = 0.4  # how well an end shows a turn, given that it shows no roll
_USUAL_SKEW_S = 0.003  # by which a speed's doubt blurs a landmark, before the skew is known


class Follower:
    """Give it the pairs of one video, in order."""

    def __init__(self, allowance: Allowance | None = None, hints: Hints | None = None) -> None:
        self._allowance, self._hints = allowance or Allowance(), hints or Hints()
        self._last: Choice | None = None
        self._misses = 0
        self._turns = Turns()
        self._room, self._clamps = Room(self._hints.backgrounds), Clamps()
        self._motion, self._drift = Motion(), Drift()

    def measure(
        self, stereo: Stereo, images: tuple[Image, Image], stamps_ns: tuple[int, int]
    ) -> Centerline:
        """The centerline at the left image's stamp. Raises `VisionError`."""
        self._misses += 1
        last = self._last if self._misses <= _MEMORY else None
        choice, *others = tried = _choosing.choices(stereo, images, self._hints, last)
        images = grey(images[0]), grey(images[1])
        if others:
            choice = _choosing.first_borne_out(tried, partial(_from_traces, stereo, images))[0]
        line = self._from_traces(stereo, images, choice.traces, stamps_ns)
        self._last, self._misses = choice, 0
        return replace(line, notes=(*_choosing.notes(choice, self._hints), *line.notes))

    def _from_traces(
        self,
        stereo: Stereo,
        images: tuple[Image, Image],
        traces: list[Trace],
        stamps_ns: tuple[int, int],
    ) -> Centerline:
        pair = self._steadied(stereo, images, traces)
        hidden_s = self._drift.skew_s
        skew_s = (stamps_ns[1] - stamps_ns[0]) * _S_PER_NS + hidden_s
        flow = self._motion.follow(pair, stamps_ns[1] * _S_PER_NS, skew_s)
        pair = pair.shifted(flow.shifts_px)
        doubt, clues = self._doubt(pair, flow, skew_s), _landmarks.clues(pair)
        if not flow.unknown_share:
            indices, apart_px, sigmas_px, _ = _agreement.credible(
                clues, doubt, stereo.left.focal_px
            )
            speeds_px_s = flow.velocity_px_s[indices, 0]
            blur_px = flow.doubt_px_s[indices, 0] * max(abs(skew_s), _USUAL_SKEW_S)
            self._drift.add(
                apart_px + hidden_s * speeds_px_s, speeds_px_s, np.hypot(sigmas_px, blur_px)
            )
        return _fitted(*_agreement.reconciled(pair, clues, doubt, self._drift.offset_px))

    def _steadied(self, stereo: Stereo, images: tuple[Image, Image], traces: list[Trace]) -> Pair:
        """With every turn of a camera that the video has shown taken out."""
        frame, sigma_px = matching._baseline_frame(stereo), 0.0
        if not (turn := self._room.watch(stereo, images, traces)):
            pair = Pair.of(self._turns.applied(stereo), images, traces, frame)
            if not (turn := self._clamps.watch(pair)):
                return pair
            self._motion, self._drift = Motion(), Drift()  # they have seen the jump already
            sigma_px = _CLAMP_PX
        self._turns.add(*turn, sigma_px / stereo.left.focal_px)
        self._room, self._clamps = Room(), Clamps()
        return Pair.of(self._turns.applied(stereo), images, traces, frame)

    def _doubt(self, pair: Pair, flow: Flow, skew_s: float) -> Doubt:
        """What is left of the skew and of any turn, once they are corrected."""
        allowance, drift, notes = self._allowance, self._drift, self._turns.notes
        unstamped_s = 0.0 if drift.skew_s else allowance.skew_ms / 1000
        travel_m = flow.unknown_share * allowance.speed_m_s * (abs(skew_s) + unstamped_s)
        allowed = Doubt.allowed(pair, allowance.knock_deg, travel_m)
        timing_s = drift.skew_sigma_s + _agreement.SIGMA_PER_BOUND * unstamped_s
        moved_px = np.hypot(skew_s * flow.doubt_px_s, timing_s * flow.velocity_px_s)
        if drift.skew_s:
            notes += (
                f"The right camera is exposed {1000 * drift.skew_s:+.1f} ms from what the stamps "
                "say, which is corrected. Trigger the cameras together.",
            )
        turned_rad = float(np.hypot(allowed.turned_rad, self._turns.doubt_rad))
        return Doubt(np.hypot(allowed.moved_px, moved_px), turned_rad, notes)
