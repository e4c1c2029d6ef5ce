import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation


class Boards:
    """Pictures of a 9×6 board of 25 mm squares, by two known pinhole cameras."""

    matrix = np.array([[620, 0, 325], [0, 620, 236], [0, 0, 1.0]])
    turn, shift_m = Rotation.from_rotvec([0.01, 0.1, 0.005]), np.array([-0.08, 0.001, 0.004])

    def __init__(self, folder):
        self.folder, random = folder, np.random.default_rng(0)
        folder.mkdir()
        for index in range(8):
            rotvec = 0.45 * np.array([np.cos(index * 0.8), np.sin(index * 0.8), 0.1])
            shift_m = [-0.08, -0.06, 0.5] + random.uniform(-0.04, 0.04, 3)
            for side, name in enumerate(("left", "right")):
                cv2.imwrite(folder / f"{name}{index:02}.png", self.picture(side, rotvec, shift_m))

    def picture(self, side, rotvec, shift_m):
        pose = np.column_stack([Rotation.from_rotvec(rotvec).as_matrix()[:, :2], shift_m])
        if side:
            pose = self.turn.as_matrix() @ pose + np.outer(self.shift_m, [0, 0, 1])
        squares = np.kron(np.indices((7, 10)).sum(axis=0) % 2, np.ones((100, 100))) * 200 + 30
        to_board = np.array([[1, 0, -99.5], [0, 1, -99.5], [0, 0, 4000]]) / 4000
        finer = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]]) @ self.matrix @ pose @ to_board
        image = cv2.warpPerspective(squares.astype(np.uint8), finer, (1920, 1440), borderValue=230)
        return cv2.GaussianBlur(
            cv2.resize(image, (640, 480), interpolation=cv2.INTER_AREA), (0, 0), 0.7
        )


@pytest.fixture
def boards(tmp_path):
    return Boards(tmp_path / "boards")
