"""Measuring a video, in which each pair is helped by those before it."""

from dataclasses import replace
from functools import partial

import numpy as np

from quake_vision import _agreement, _choosing, _landmarks, matching
from quake_vision._agreement import Allowance, Doubt
from quake_vision._choosing import Choice
from quake_vision._clamps import Clamps
from quake_vision._drift import Drift, Step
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
_USUAL_SKEW_S = 0.003  # by which a speed's doubt blurs a landmark, before the skew is known


class Follower:
    """Give it the pairs of one video, in order."""

    def __init__(self, allowance: Allowance | None = None, hints: Hints | None = None) -> None:
        self._allowance, self._hints = allowance or Allowance(), hints or Hints()
        self._last: Choice | None = None
        self._misses = 0
        self._turns = Turns()
        self._room, self._clamps = Room(self._hints.backgrounds), Clamps()
        self._motion, self._drift, self._step = Motion(), Drift(), Step()
        self._unsure = False  # whether the last pair was corrected for a jump that may not last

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
        if last:  # the cable moves on, even while the views disagree
            self._last = choice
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
        pair, turns = self._steadied(stereo, images, traces)
        skew_s = (stamps_ns[1] - stamps_ns[0]) * _S_PER_NS + self._drift.skew_s
        flow = self._motion.follow(pair, stamps_ns[1] * _S_PER_NS, skew_s)
        pair = pair.shifted(flow.shifts_px, flow.followed) if skew_s else pair
        doubt, clues = self._doubt(pair, turns, flow, skew_s), _landmarks.clues(pair)
        if not (flow.unknown_share or self._unsure):
            self._learn(_agreement.credible(clues, doubt, stereo.left.focal_px), pair, flow, skew_s)
        known_px = self._drift.offset_px or self._step.size_px * self._step.has_lasted
        pair, doubt = _agreement.reconciled(pair, clues, doubt, known_px)
        if self._step.frames and not known_px:
            doubt = doubt.with_knock(self._step.size_px)
        return _fitted(pair, doubt)

    def _learn(self, clues: _landmarks.Clues, pair: Pair, flow: Flow, skew_s: float) -> None:
        """What this pair's landmarks add to those before."""
        hidden_s, speeds_px_s = self._drift.skew_s, flow.velocity_px_s[clues.indices, 0]
        blur_px = flow.doubt_px_s[clues.indices, 0] * max(abs(skew_s), _USUAL_SKEW_S)
        rolled_px = self._turns.rolled_px(pair.views[1][clues.indices])[:, 0]
        sigmas_px = np.sqrt(clues.sigma_px**2 + blur_px**2 + rolled_px**2)
        stepped = self._step.frames
        self._step.add(clues.apart_px, sigmas_px)
        if self._step.frames and not stepped:
            self._drift.forget_offset()
        self._drift.add(clues.apart_px + hidden_s * speeds_px_s, speeds_px_s, sigmas_px)
        if bool(self._drift.skew_s) != bool(hidden_s):
            self._step = Step()

    def _steadied(
        self, stereo: Stereo, images: tuple[Image, Image], traces: list[Trace]
    ) -> tuple[Pair, Turns]:
        """With every turn of a camera that the video has shown taken out, and those turns."""
        frame, unsure, self._unsure = matching._baseline_frame(stereo), self._unsure, False
        if turn := self._room.watch(stereo, images, traces):
            self._turns.add(*turn, 0.0)
            self._room, self._clamps, self._step = Room(), Clamps(), Step()
            return Pair.of(self._turns.applied(stereo), images, traces, frame), self._turns
        pair = Pair.of(self._turns.applied(stereo), images, traces, frame)
        jump = self._clamps.watch(pair)
        if unsure != bool(jump and jump.sure):  # the last pair was taken wrongly
            self._motion.forget_last()
        if not jump:
            return pair, self._turns
        turns = self._turns.after(jump, stereo.left.focal_px)
        if jump.sure:
            if not unsure:
                self._drift = Drift()
            self._turns, self._room, self._clamps, self._step = turns, Room(), Clamps(), Step()
        else:
            self._unsure = True
        return Pair.of(turns.applied(stereo), images, traces, frame), turns

    def _doubt(self, pair: Pair, turns: Turns, flow: Flow, skew_s: float) -> Doubt:
        """What is left of the skew and of any turn, once they are corrected."""
        allowance, drift, notes = self._allowance, self._drift, turns.notes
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
        moved_px = np.sqrt(allowed.moved_px**2 + moved_px**2 + turns.rolled_px(pair.views[1]) ** 2)
        return Doubt(moved_px, float(np.hypot(allowed.turned_rad, turns.doubt_rad)), notes)
