"""Finding cables, against photographs that others took and labelled."""

import cv2
import numpy as np
import pytest
from scipy.spatial import cKDTree

from quake_vision.cameras import VisionError
from quake_vision.tracing import find_cables, trace

# Model-labelled: places along each cable of the composite, from one end to the other.
COMPOSITE = {
    "black": [(392, 200), (470, 510), (1030, 793), (1500, 672), (1870, 220)],
    "cyan": [(830, 538), (468, 430), (930, 106), (1452, 420), (1350, 655)],
    "red": [(60, 421), (350, 431), (690, 780), (480, 919), (262, 750)],
    "blue": [(1570, 520), (1812, 630), (1410, 910), (1273, 815), (1560, 704)],
}


@pytest.fixture
def photograph(shared):
    return lambda name: cv2.imread(str(shared / "images" / name))


def densely(points):
    places = np.linspace(0, len(points) - 1, 10_000)
    return np.column_stack([np.interp(places, range(len(points)), c) for c in points.T])


def distances_px(points, line):
    return cKDTree(densely(line)).query(points)[0]


def wave(shape=(300, 400), height_px=60, shift_px=0):
    x = np.linspace(30, shape[1] - 30, 200)
    return np.column_stack([x, shape[0] / 2 + shift_px + height_px * np.sin(x / 55)])


def drawn(image, line, colour, width_px=9):
    image = image.copy()
    cv2.polylines(image, [(16 * line).astype(np.int32)], False, colour, width_px, cv2.LINE_AA, 4)
    return image


def texture(seed, shape=(300, 400)):
    grains = np.random.default_rng(seed).normal(128, 200, shape)
    return cv2.GaussianBlur(grains, (0, 0), 1.5).clip(0, 255).astype(np.uint8)


def is_along(cable, line, within_px=1.5):
    on_it = np.quantile(distances_px(cable.trace.pixels, line), 0.9) < within_px
    return on_it and np.mean(distances_px(densely(line), cable.trace.pixels) < 5) > 0.9


@pytest.mark.parametrize("number", range(0, 100, 20))
@pytest.mark.parametrize("count", [1, 2, 3])
def test_each_of_crossing_cables(shared, photograph, count, number):
    name = f"cable_mbest/S{count}_img{number}"
    (labels,) = np.load(shared / "images" / f"{name}_labels.npz").values()
    cables, found = find_cables(photograph(f"{name}.jpg")), []
    for cable in cables:
        x, y = np.rint(cable.trace.pixels).astype(int).T
        found.append(np.bincount(labels[y, x]).argmax())
        assert np.mean(labels[y, x] == found[-1]) > 0.93 and np.mean(labels[y, x] > 0) > 0.98
        own = np.argwhere(labels == found[-1])[::20, ::-1]
        assert np.mean(distances_px(own, cable.trace.pixels) < cable.width_px) > 0.97
        assert any("Several cables" in note for note in cable.notes) == (count > 1)
    assert sorted(found) == [*range(1, count + 1)]


@pytest.mark.parametrize(("name", "notes"), [("black0", 0), ("white0", 1)])
def test_a_cable_on_a_creased_sheet(shared, photograph, name, notes):
    (cable,) = find_cables(photograph(f"cable_real/adapteddlo_muj/{name}.jpg"))
    table = shared / "images" / "cable_real" / "adapteddlo_muj" / f"{name}_centerline.csv"
    labelled = np.loadtxt(table, delimiter=",", skiprows=1)
    # The label is a polygon of 50 sides, which cuts the bends by up to half the cable's width.
    assert np.mean(distances_px(labelled, cable.trace.pixels) < cable.width_px / 2) > 0.8
    assert np.mean(distances_px(cable.trace.pixels, labelled) < cable.width_px / 2) > 0.9
    assert len(cable.notes) == notes


def test_a_cable_twisted_about_itself_is_followed_from_clamp_to_clamp(photograph):
    (cable,) = find_cables(photograph("cable_real/adapteddlo_muj/blackmore.jpg"))
    ends = sorted(cable.trace.pixels[[0, -1]].tolist())
    assert ends == [pytest.approx((600, 208), abs=25), pytest.approx((940, 213), abs=25)]
    assert cable.trace.pixels[:, 1].max() == pytest.approx(1713, abs=5)


def test_four_cables_on_carpet_and_tiles(photograph):
    cables = find_cables(photograph("cable_real/COCOpen-OpenCV/0_image.jpg"))
    assert len(cables) == 4
    for places in COMPOSITE.values():
        assert min(distances_px(places, cable.trace.pixels).max() for cable in cables) < 8


@pytest.mark.parametrize(
    "name", ["cable_real/COCOpen-OpenCV/background_raw.jpg", "calib_boofcv_bumblebee2/left07.jpg"]
)
def test_a_room_with_no_cable_is_refused(photograph, name):
    with pytest.raises(VisionError, match="no cable in view"):
        find_cables(photograph(name))


@pytest.mark.parametrize("seed", range(6))
def test_any_width_and_brightness_on_a_texture(seed):
    random = np.random.default_rng(seed)
    line = wave(height_px=random.uniform(30, 110))
    image = drawn(texture(seed), line, int(random.choice([20, 235])), int(random.integers(4, 20)))
    (cable,) = find_cables(np.rot90(image, seed % 2 * 2))
    assert is_along(cable, line if seed % 2 == 0 else (399, 299) - line) and not cable.notes
    with pytest.raises(VisionError, match="no cable in view"):
        find_cables(texture(seed))


def test_colour_shows_a_cable_as_bright_as_its_background():
    image = drawn(np.full((300, 400, 3), 90, np.uint8), wave(), (20, 46, 203))
    assert np.ptp(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)) <= 3
    assert is_along(find_cables(image)[0], wave())


def test_a_point_a_background_and_the_last_frame_each_choose():
    longer, shorter = wave(height_px=70, shift_px=-60), wave(height_px=25, shift_px=90)
    room = drawn(texture(0), longer, 20)
    image = drawn(room, shorter, 20)
    assert is_along(find_cables(image)[0], longer)
    with pytest.warns(UserWarning, match="Several cables|Another stretch"):
        trace(image)
    (pointed,) = find_cables(image, point_px=shorter[50] + 3)
    (changed,) = find_cables(image, background=(0.9 * room).astype(np.uint8))
    assert is_along(pointed, shorter) and is_along(changed, shorter) and not changed.notes
    for move_px in (8, -45):
        moved = shorter + (0, move_px)
        (followed,) = find_cables(drawn(room, moved, 20), point_px=(5, 5), last=pointed)
        assert is_along(followed, moved)
    with pytest.raises(VisionError, match="no cable in view"):
        find_cables(room, background=room)
    with pytest.raises(VisionError, match="no cable in view"):
        find_cables(texture(0), last=pointed)


def test_straight_cables_are_doubted_and_in_a_room_need_a_point(photograph):
    rails = np.array([[[20, 60], [380, 90]], [[60, 200], [340, 230]]], float)
    both = drawn(drawn(np.full((300, 400), 120, np.uint8), rails[0], 20), rails[1], 235)
    for cable, rail in zip(find_cables(both), rails, strict=True):
        assert is_along(cable, rail) and "straight" in cable.notes[1]
    room = drawn(photograph("calib_boofcv_bumblebee2/left07.jpg"), rails[0], (0, 0, 200))
    with pytest.raises(VisionError, match="give a point"):
        find_cables(room)
    assert is_along(find_cables(room, point_px=(200, 75))[0], rails[0])


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ({"point_px": (400, 10)}, "outside the picture, which is 400×300"),
        ({"point_px": (np.nan, 10)}, "outside the picture"),
        ({"point_px": (380, 290)}, "no cable at x 380, y 290"),
        ({"background": np.zeros((30, 40), np.uint8)}, "is 40×30, but the picture is 400×300"),
        ({"background": np.zeros((300, 400))}, "eight bits"),
    ],
)
def test_bad_hints(hints, cause):
    with pytest.raises(VisionError, match=cause):
        find_cables(drawn(np.zeros((300, 400), np.uint8), wave(), 200), **hints)


def test_the_command(quake, tmp_path):
    lines = wave(height_px=70, shift_px=-60), wave(height_px=25, shift_px=90)
    image = drawn(np.dstack([texture(2)] * 3), lines[0], (0, 0, 200))
    cv2.imwrite(tmp_path / "two.png", drawn(image, lines[1], (200, 0, 0)))
    words = "vision", "trace", tmp_path / "two.png"
    first = quake(*words)
    assert first.status == 0 and "Several cables" in first.out
    point = first.out.split("--point ")[-1].split()[:2]
    files = "--out", tmp_path / "a.csv", "--overlay", tmp_path / "a.png"
    assert quake(*words, "--point", *point, *files).status == 0
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert distances_px(np.column_stack([table["x_px"], table["y_px"]]), lines[1]).max() < 3
    x, y = np.rint(lines[1][100]).astype(int)
    assert cv2.imread(tmp_path / "a.png")[y - 2 : y + 3, x, 2].max() > 150
    assert "never overwritten" in quake(*words, *files).err
