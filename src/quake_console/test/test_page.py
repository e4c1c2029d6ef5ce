"""The page in a real browser, against one live twin: it is never ambiguous."""

import json
import re
import time
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from quake_description.loading import load_rig

NAME = "<script>window.struck=1<b>.csv"
BEAT = "#sources [value=sine-beat-x]"
FOR_A_TERMINAL = re.compile(r"--[a-z]|/uploads/|/tmp/|Input should|pydantic|Traceback")


def record(name=NAME, head="t,x [m/s2]", peak=1.0):
    rows = "".join(f"{t:.2f},{peak * np.sin(2 * np.pi * t):.5f}\n" for t in np.arange(200) / 50)
    return {"name": name, "mimeType": "text/csv", "buffer": f"{head}\n{rows}".encode()}


@pytest.fixture(scope="module")
def console(start_console, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    changes = {"band_hz": [0.4, 5], "harness.attached": True, "travel_m": [0.07, 0.07, 0.1]}
    rig = load_rig("reference").changed(changes).model_dump(mode="json")
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    with start_console(
        folder / "runs", f"--rig={folder / 'rig.yaml'}", "--drive-mode=speed"
    ) as address:
        yield SimpleNamespace(address=address, runs=folder / "runs")


@pytest.fixture
def page(console, open_page):
    """In control of a rig that is not armed, with every field empty."""
    page = open_page(console.address)
    page.click("#control")
    expect(page.locator("#control")).to_have_text("Release control")
    page.click("#stop")
    expect(page.locator("#mode")).to_have_text(re.compile("disarmed|homed"))
    for field in page.locator("#choice input[name]:visible").all():
        field.fill("")
    page.click("[data-sets=fit_by][value=intensity]")
    return page


def arm(page):
    page.click("#arm")
    expect(page.locator("#mode")).to_have_text("armed")


def choose_occupant(page, occupant):
    page.click(button := f"#occupant [value={occupant}]")
    expect(page.locator(button)).to_have_attribute("aria-pressed", "true")


def shown(page):
    expect(page.locator("#verdict")).to_contain_text("It fits")
    return page.evaluate("fetch('/shown').then((answer) => answer.json())")["preview"]


def uploads(console):
    return {path.name for path in console.runs.glob("uploads/*/*")}


def forward_mm(page):
    return int(re.search(r"at (-?\d+)", page.inner_text("#position"))[1])


def test_what_plays_is_what_every_page_shows(console, page, open_page):
    choose_occupant(page, "standing")
    page.set_input_files("#upload", record())
    page.fill("[name=scale]", "0.5")
    arm(page)
    expect(page.locator("#play")).to_be_enabled()

    page.fill("[name=scale]", "0,2")
    assert page.is_disabled("#play") and page.is_hidden("#preview")
    assert shown(page)["scale"] == 0.2
    subject = page.inner_text("#subject").removeprefix("Chosen: ")
    assert re.fullmatch(rf"{re.escape(NAME)} · JMA 3\.\d\d, MSK-64 4\.\d", subject)
    watcher = open_page(console.address)
    expect(watcher.locator("[name=scale]")).to_have_value("0,2")

    before = set(console.runs.glob("*/run.json"))
    page.dblclick("#play")
    page.reload()
    for each in (watcher, page):
        expect(each.locator("#subject")).to_have_text(f"Playing: {subject}")
    expect(watcher.locator("#instruction")).to_contain_text("Watch the rider")
    expect(page.locator("#control")).to_have_text("Release control")
    expect(watcher.locator("#news")).to_contain_text("was played to its end")
    watcher.close()

    row = page.locator("#runs tr").nth(1)
    expect(row).to_contain_text(NAME)
    assert re.search(r"JMA 3\.\d\d, MSK-64 .*simulated\s+standing\s+done", row.inner_text())
    (run,) = set(console.runs.glob("*/run.json")) - before
    info = json.loads(run.read_text())
    assert (info["source"]["scale"], info["options"]["occupant"]) == (0.2, "standing")
    with page.expect_popup() as opened:
        row.locator("a").click()
    expect(opened.value.locator("h1")).to_contain_text("<script>")
    assert page.evaluate("window.struck") is None


def test_a_failed_upload_is_not_kept_and_leaves_nothing_to_play(console, page):
    page.click(BEAT)
    arm(page)
    expect(page.locator("#play")).to_be_enabled()
    for content, words in ((b"\0\1\2", "photo.jpg: not a record"), (b"", "is empty")):
        photo = {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": content}
        page.set_input_files("#upload", photo)
        expect(page.locator("#verdict")).to_contain_text(words)
        expect(page.locator("#subject")).to_have_text("Nothing to play")
        assert page.is_disabled("#play") and "photo.jpg" not in uploads(console)
        assert not FOR_A_TERMINAL.search(page.inner_text("body"))


def test_units_belong_to_one_upload_which_can_be_deleted(console, page):
    page.set_input_files("#upload", record("first.csv", "t,x", 30))
    expect(page.locator("[data-field=units] .error")).to_contain_text("Fill in “Units”")
    page.fill("[name=units]", "gal")
    assert shown(page)["peak_m_s2"] == pytest.approx(0.3, rel=0.2)
    assert page.is_hidden("#doubt") and page.is_hidden("#notes")
    page.fill("[name=units]", "g")
    expect(page.locator("#doubt")).to_contain_text("may be misread")
    expect(page.locator("#doubt")).to_be_visible()
    assert "beyond any recorded earthquake" in page.inner_text("#notes")

    page.set_input_files("#upload", record("second.csv", "t,x", 0.03))
    expect(page.locator("#sources [aria-pressed=true]")).to_have_text("second.csv")
    expect(page.locator("[data-field=units] .error")).to_contain_text("Fill in “Units”")
    assert page.input_value("[name=units]") == ""

    page.dblclick("#delete")
    expect(page.locator("#sources")).not_to_contain_text("second.csv")
    assert {"first.csv", "second.csv"} & uploads(console) == {"first.csv"}


def test_a_decimal_comma_is_a_decimal_and_anything_else_is_refused_at_the_field(page):
    page.set_input_files("#upload", record("weak.csv", peak=0.2))
    arm(page)
    for text, scale in (("1,5", 1.5), ("0,2", 0.2)):
        page.fill("[name=scale]", "")
        page.locator("[name=scale]").press_sequentially(text)
        assert shown(page)["scale"] == scale
    for name, text in (("scale", "abc"), ("duration_s", "1,2,3"), ("intensity", "strong")):
        page.fill("[name=scale]", "")
        page.fill(f"[name={name}]", text)
        expect(page.locator(f"[data-field={name}] .error")).to_contain_text("Type a")
        assert page.is_disabled("#play") and page.input_value(f"[name={name}]") == text
        page.fill(f"[name={name}]", "")


def test_the_stop_keys_work_wherever_the_focus_is(page):
    page.click(BEAT)
    for key, focus in (("Space", "[name=scale]"), ("Space", "#board"), ("Escape", "#upload")):
        arm(page)
        expect(page.locator(focus)).to_be_enabled()
        page.focus(focus)
        page.keyboard.press(key)
        expect(page.locator("#mode")).to_have_text("homed")

    assert not page.locator("select, datalist").count(), "an open list would take the keys"
    page.evaluate("window.sent = []; WebSocket.prototype.send = (text) => sent.push(text); 0")
    page.on("filechooser", lambda _: pytest.fail("a dialog opened"))
    controls = page.locator(":is(button, input, summary, a):visible:not(:disabled)").all()
    assert len(controls) > 30
    for control in controls:
        control.focus()
        page.keyboard.press("Space")
        page.keyboard.press("Escape")
    assert page.evaluate("sent") == ['{"do":"stop"}'] * 2 * len(controls)


def test_jog_keys_jog_and_never_edit_a_field(page):
    page.click(BEAT)
    page.fill("[name=scale]", "0.2")
    before = shown(page)
    arm(page)
    page.focus("[name=scale]")
    for key in ("ArrowUp", "ArrowDown", "ArrowDown", "PageUp", "ArrowLeft"):
        page.keyboard.press(key)

    # It is held for a distance, not a time: on a busy computer the twin's clock is slow.
    page.focus(BEAT)
    start_mm, deadline_s = forward_mm(page), time.monotonic() + 90
    page.keyboard.down("ArrowDown")
    expect(page.locator("#mode")).to_have_text("jogging")
    while start_mm - forward_mm(page) <= 20:
        assert time.monotonic() < deadline_s
        page.wait_for_timeout(100)
    page.keyboard.up("ArrowDown")
    expect(page.locator("#mode")).to_have_text("armed")
    assert page.input_value("[name=scale]") == "0.2" and shown(page) == before


def test_control_can_be_taken_over_and_any_page_can_stop(console, page, open_page):
    arm(page)
    other = open_page(console.address)
    expect(other.locator("#control")).to_have_text("Take over control")
    assert other.is_disabled("#board") and other.is_disabled("[name=scale]")
    other.dblclick("#control")
    expect(page.locator("#instruction")).to_contain_text("Another page has control")
    expect(other.locator("#control")).to_be_enabled()
    assert other.inner_text("#control") == "Release control" and page.is_disabled("#board")

    other.hover("[data-key=PageDown]")
    other.mouse.down()
    expect(page.locator("#mode")).to_have_text("jogging")
    other.close()
    expect(page.locator("#mode")).to_have_text("armed")
    expect(page.locator("#control")).to_have_text("Take control")
    page.click("#stop")
    expect(page.locator("#mode")).to_have_text("homed")


def test_a_strong_record_is_fitted_by_feel_or_refused_in_an_instructors_words(page):
    choose_occupant(page, "standing")
    page.click("#sources [value=el-centro-1940]")
    page.fill("[name=duration_s]", "8")
    by_feel = shown(page)["kept"]
    expect(page.locator("#figures")).to_contain_text("Likeness to the record")
    page.click("summary")
    assert page.inner_text("#notes") and not FOR_A_TERMINAL.search(page.inner_text("body"))
    page.click("[data-sets=fit_by][value=scale]")
    assert (
        by_feel["record"]["jma"] > by_feel["played"]["jma"] > shown(page)["kept"]["played"]["jma"]
    )

    verdict = page.locator("#verdict")
    page.click("[data-sets=fit_by][value='']")
    expect(verdict).to_contain_text(re.compile(r"The largest scale that fits is 0\.\d+\.$"))
    page.click("[data-sets=intensity][value='MSK 8']")
    expect(verdict).to_contain_text(re.compile(r"\(standing\).*can play is MSK-64 [56]"))
    assert not FOR_A_TERMINAL.search(page.inner_text("body"))
    page.click("[data-sets=intensity][value='3']")
    expect(verdict).to_contain_text("dishes may rattle")
    assert shown(page)["kept"]["played"]["jma"] == pytest.approx(3, abs=0.01)


def test_in_russian_the_next_step_and_stop_need_no_scrolling(console, page, open_page):
    page.click(BEAT)
    page.fill("[name=scale]", "0.2")
    arm(page)
    russian = open_page(console.address, locale="ru-KZ")
    expect(russian.locator("#subject")).to_contain_text(re.compile(r"^Выбрано: .* JMA 4,\d\d"))
    expect(russian.locator("#verdict")).to_contain_text("Движение допустимо")
    expect(russian.locator("nav")).to_contain_text("языковой моделью")
    said = russian.inner_text("header") + russian.inner_text("#drills")
    assert set(re.findall(r"[a-zA-Z]{3,}", said)) == {"quake", "reference", "JMA", "MSK"}

    for each in (page, russian):
        for scroll_px in (0, 5000):
            each.evaluate(f"scrollTo(0, {scroll_px})")
            for part in ("#stop", "#subject", "#instruction", "#arm", "#play"):
                expect(each.locator(part)).to_be_in_viewport(ratio=1)
        assert each.evaluate("document.documentElement.scrollWidth <= innerWidth")
    russian.click("#languages [value=en]")
    expect(russian.locator("#mode")).to_have_text("armed")
