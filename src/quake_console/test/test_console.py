"""The console, in a real browser and over its socket, against the live twin."""

import asyncio
import json
import re
import shutil
import time

import aiohttp
import pytest
from playwright.sync_api import expect, sync_playwright

from quake_console import _analysis
from quake_control.plan import Request
from quake_description import _problems
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_seismic.sources import SourceOptions

TOKEN = "a-token-for-this-test"
NAME = "<script>window.struck=1<b>.csv"


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        names = "chromium", "google-chrome", playwright.chromium.executable_path
        if not (path := next(filter(None, map(shutil.which, names)), None)):
            pytest.skip("Chromium is not installed")
        expect.set_options(timeout=90_000)
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def forward_mm(page):
    return int(re.search(r"at (-?\d+)", page.inner_text("#position"))[1])


def jog_by_keyboard(page, distance_mm):
    """The key is held for a distance, not a time: on a busy computer the twin's clock is slow."""
    start_mm, deadline_s = forward_mm(page), time.monotonic() + 90
    # Towards the middle, since a run may have been stopped at the end of the travel.
    key, way = ("ArrowUp", 1) if start_mm < 0 else ("ArrowDown", -1)
    expect(page.locator(f"[data-key={key}]")).to_be_enabled()
    page.keyboard.down(key)
    expect(page.locator("#mode")).to_have_text("jogging")
    while way * (forward_mm(page) - start_mm) <= distance_mm:
        assert time.monotonic() < deadline_s
        page.wait_for_timeout(100)
    page.keyboard.up(key)
    expect(page.locator("#mode")).to_have_text("armed")


def test_an_instructor_runs_a_drill(start_console, tmp_path, browser, rig_file):
    wave = "".join(f"{i / 50},{9 * ((i // 25 % 2) - 0.5)}\n" for i in range(1000))
    rig = rig_file({"band_hz": [0.4, 5], "harness.attached": True, "travel_m": [0.07, 0.07, 0.1]})
    with start_console(tmp_path / "runs", f"--rig={rig}") as address:
        page, errors = browser.new_page(viewport={"width": 1440, "height": 900}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        mode, verdict = page.locator("#mode"), page.locator("#verdict")
        expect(mode).to_have_text("disarmed")
        expect(page.locator("#arm")).to_be_disabled()
        page.click("#control")
        page.select_option("#occupant", "standing")

        record = {"name": NAME, "mimeType": "text/csv", "buffer": f"t,x [m/s2]\n{wave}".encode()}
        page.set_input_files("#upload", record)
        expect(verdict).to_contain_text("standing occupant")
        page.check("[name=fit]")
        expect(verdict).to_contain_text("fits at a scale of 0.")
        expect(page.locator("[name=source] option:checked")).to_have_text(NAME)

        page.click("#arm")
        page.click("#play")
        expect(page.locator("#activity")).to_have_text(re.compile(r"^([6-9]|1\d) of"))
        page.screenshot(path=tmp_path / "desktop.png")
        page.click("#stop")
        expect(mode).to_have_text("homed")
        expect(page.locator("#runs")).to_contain_text("stopped")

        page.set_viewport_size({"width": 820, "height": 1180})
        page.click("#arm")
        expect(mode).to_have_text("armed")
        jog_by_keyboard(page, distance_mm=20)
        page.screenshot(path=tmp_path / "tablet.png")
        page.mouse.wheel(0, 3000)
        expect(page.locator("#stop")).to_be_in_viewport()

        with page.expect_popup() as opened:
            page.click("#runs a")
        expect(opened.value.locator("h1")).to_contain_text("<script>")
        assert page.evaluate("window.struck") is None and not errors

        watcher = browser.new_page()
        watcher.goto(address)
        expect(watcher.locator("#control")).to_have_text("Another page has control")
        page.hover("[data-key=PageDown]")
        page.mouse.down()
        expect(watcher.locator("#mode")).to_have_text("jogging")
        page.close()
        expect(watcher.locator("#mode")).to_have_text("armed")
        expect(watcher.locator("#control")).to_have_text("Take control")
        watcher.click("#stop")
        expect(watcher.locator("#mode")).to_have_text("homed")
    (run,) = (tmp_path / "runs").glob("*/run.json")
    assert json.loads(run.read_text())["options"]["occupant"] == "standing"


def test_only_the_token_and_this_site_get_in(start_console, tmp_path):
    async def visit(address):
        async with aiohttp.ClientSession(address, cookie_jar=aiohttp.CookieJar(unsafe=True)) as web:

            async def status(path="/library", **headers):
                async with web.get(path, headers=headers) as response:
                    return response.status

            assert (await status(), await status("/?token=wrong")) == (401, 401)
            assert (await status(f"/?token={TOKEN}"), await status()) == (200, 200)
            assert await status(Origin="http://elsewhere.example") == 403
            assert await status(**{"Sec-Fetch-Site": "cross-site"}) == 403
            assert await status("/runs/..%2F") == 404
            async with web.post("/preview", json={"source": str(tmp_path)}) as response:
                assert "no such record" in (await response.json())["error"]
            async with web.ws_connect("/socket") as socket:
                for text, problem in (("[", "not understood"), ('{"do": "arm"}', "take control")):
                    await socket.send_str(text)
                    deadline_s = time.monotonic() + 20
                    while "problem" not in (answer := await socket.receive_json()):
                        assert time.monotonic() < deadline_s
                    assert problem in answer["problem"]

    with start_console(tmp_path, "--attach", token=TOKEN) as address:
        asyncio.run(visit(address))


def test_another_sites_name_for_this_computer_is_refused(start_console, tmp_path):
    async def status(address, host):
        async with aiohttp.request("GET", address, headers={"Host": host}) as response:
            return response.status

    with start_console(tmp_path, "--attach") as address:
        assert asyncio.run(status(address, "localhost")) == 200
        assert asyncio.run(status(address, "elsewhere.example")) == 403


@pytest.mark.parametrize(
    ("head", "options", "on_a_terminal", "on_the_page"),
    [
        ("t,x", {}, "Give --units", "Fill in “Units”"),
        ("t,x [g]", {"units": "gal"}, "Leave --units out", "Leave “Units” empty"),
        ("t,x [g]", {"units": "ells"}, "--units takes", "“Units” takes"),
        ("t,x [g]", {"dt_s": 0.5}, "Leave --dt out", "Leave “Step” empty"),
        ("t,x [g]", {"dt_s": 0}, "--dt must be from", "“Step” must be from"),
        ("t,x [g]", {"floor": 2}, "--storeys", "the number of storeys"),
        ("t,a [g],b [g],c [g],d [g]", {}, "--axes", "mine.csv: cannot tell which channel"),
    ],
)
def test_an_error_names_the_pages_own_fields(tmp_path, head, options, on_a_terminal, on_the_page):
    rows = [f"{i / 100}" + f",{i % 7 / 100 - 0.03:.2f}" * head.count(",") for i in range(200)]
    (tmp_path / "mine.csv").write_text("\n".join([head, *rows]))
    request = Request((str(tmp_path / "mine.csv"),), source_options=SourceOptions(**options))
    with pytest.raises(InputError, match=on_a_terminal) as raised:
        _analysis.preview(request, RunOptions())
    said = _problems.words(raised.value, "page")
    assert on_the_page in said and "--" not in said


def test_any_address_but_loopback_needs_a_token():
    from quake_console._access import require_protected

    require_protected("127.0.0.1", "")
    require_protected("rig.example", TOKEN)
    for host, token in (("rig.example", ""), ("", ""), ("rig.example", "short")):
        with pytest.raises(InputError, match="QUAKE_CONSOLE_TOKEN"):
            require_protected(host, token)
