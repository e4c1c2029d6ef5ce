"""Finding a chessboard's or a ChArUco board's corners in an image."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from quake_description.errors import InputError
from quake_vision.cameras import Image

_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36h11")
_LEAST_CORNERS = 12


class Corners(NamedTuple):
    ids: np.ndarray
    pixels: np.ndarray


@dataclass
class Board:
    """A chessboard is counted by its inner corners. With `marker_m` it is ChArUco, counted by its
    squares, and its dictionary and layout are found from its pictures."""

    columns: int
    rows: int
    square_m: float
    marker_m: float | None = None
    _detector: Any = None

    @classmethod
    def parse(cls, size: str, square_mm: float, marker_mm: float | None) -> "Board":
        match = re.fullmatch(r"(\d{1,2})[x×](\d{1,2})", size.lower())
        if not match or min(map(int, match.groups())) < 3:
            raise InputError(f"--board {size}: write it like 9x6, each from 3 to 99")
        if not (0 < square_mm < math.inf and (marker_mm is None or 0 < marker_mm < square_mm)):
            raise InputError("--square-mm must be positive, and --marker-mm smaller than it")
        return cls(int(match[1]), int(match[2]), square_mm / 1000, marker_mm and marker_mm / 1000)

    @property
    def grid(self) -> tuple[int, int]:
        """Inner corners across and down."""
        if self.marker_m:
            return self.columns - 1, self.rows - 1
        return self.columns, self.rows

    def points_m(self, ids: np.ndarray) -> np.ndarray:
        down, across = np.divmod(ids, self.grid[0])
        return (self.square_m * np.column_stack([across, down, 0 * ids])).astype(np.float32)

    def orders(self) -> list[np.ndarray]:
        """The numberings of a plain chessboard that look alike from the front."""
        ids = np.arange(self.grid[0] * self.grid[1]).reshape(self.grid[::-1])
        turns = (0,) if self.marker_m else range(4) if self.columns == self.rows else (0, 2)
        return [np.rot90(ids, turn).ravel() for turn in turns]

    def find(self, image: Image) -> Corners | None:
        if self.marker_m:
            return self._find_charuco(image)
        found, pixels = cv2.findChessboardCorners(image, self.grid)
        if not found:
            found, pixels = cv2.findChessboardCornersSB(image, self.grid)
        return Corners(np.arange(len(pixels)), pixels.reshape(-1, 2)) if found else None

    def refined(self, image: Image, corners: Corners, window_share: float) -> Corners:
        """A chessboard's corners, from a window that is this share of their least spacing."""
        if self.marker_m:
            return corners
        grid = corners.pixels.reshape(*self.grid[::-1], 2)
        spacing = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        half = max(round(window_share * spacing), 2)
        stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 50, 1e-3)
        pixels = cv2.cornerSubPix(
            image, corners.pixels.astype(np.float32), (half, half), (-1, -1), stop
        )
        return Corners(corners.ids, pixels.reshape(-1, 2))

    def _find_charuco(self, image: Image) -> Corners | None:
        if self._detector is None:
            self.recognise([image])
        if self._detector is None:
            return None
        pixels, ids, *_ = self._detector.detectBoard(image)
        if ids is None or len(ids) < _LEAST_CORNERS:
            return None
        corners = Corners(ids.ravel(), pixels.reshape(-1, 2))
        return corners if np.ptp(self.points_m(corners.ids), axis=0)[:2].all() else None

    def recognise(self, images: Iterable[Image]) -> None:
        """Find a ChArUco board's dictionary and layout. In a picture of a part of the board, the
        wrong layout gives corners too, so several pictures are better than one."""
        detectors = self._candidates() if self.marker_m else []
        counts = dict.fromkeys(detectors, 0)
        for image in images if detectors else ():
            for detector in detectors:
                ids = detector.detectBoard(image)[1]
                counts[detector] += 0 if ids is None else len(ids)
            if max(counts.values()) >= _LEAST_CORNERS:
                detectors = sorted(detectors, key=lambda d: -counts[d])[:2]
                self._detector = detectors[0]

    def _candidates(self) -> list[Any]:
        detectors = []
        for name in _DICTIONARIES:
            dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))
            for legacy in (False, True):
                size = self.columns, self.rows
                board = cv2.aruco.CharucoBoard(size, self.square_m, self.marker_m or 0, dictionary)
                board.setLegacyPattern(legacy)
                detectors.append(cv2.aruco.CharucoDetector(board))
        return detectors
