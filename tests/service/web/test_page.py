"""Real Chromium, against the real service."""

import re
import subprocess
import threading

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from rtspk import Model
from tests.rigs import Site
from tests.support import RTSPK, TOLERANCE, hush, program, recording, speech, until

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        page, problems = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("request", lambda request: "127.0.0.1" in request.url or problems.append(request.url))
        yield page
        browser.close()
    assert problems == []


def press(page, name):
    page.get_by_role("button", name=name).locator("visible=true").first.click()


def go(page, screen):
    page.get_by_role("navigation").get_by_role("link", name=screen).click()


def test_a_household_is_set_up_without_a_terminal_and_outlasts_a_restart(page, microphone, tmp_path):
    Model("gmm-ubm", Model.bundled().stages, tolerance=TOLERANCE).save(path := tmp_path / "m.rtspk")

    def play(*samples):
        (playing := threading.Thread(target=microphone.play, args=(np.concatenate(samples), False))).start()
        return playing

    with Site(path, "", microphone.env) as site:
        page.goto(site.url)
        for password in ("guess", site.PASSWORD):
            page.get_by_label("Password").fill(password)
            page.keyboard.press("Enter")
            expect(page.get_by_text("wrong password" if password == "guess" else "Start here")).to_be_visible()

        page.get_by_role("link", name="Add the first person").click()
        page.get_by_label("Name", exact=True).fill("ana")
        page.get_by_label("agreed").check()
        press(page, "Read aloud")
        expect(page.get_by_text("put the kettle on")).to_be_visible()
        playing = play(speech("ana", 30, kind="enrol"), speech("ana", 8, start=22))
        expect(page.get_by_text("Move to another spot")).to_be_visible()
        expect(page.get_by_text("Enrolled ana")).to_be_visible()
        playing.join()

        page.get_by_label("Name", exact=True).fill(MARKUP)
        page.get_by_label("agreed").check()
        for who, outcome in (("ana", "already enrolled, as 'ana'"), ("ben", f"Enrolled {MARKUP}")):
            with page.expect_file_chooser() as chooser:
                press(page, "Upload a recording")
            chooser.value.set_files(recording(who, "enrol"))
            expect(page.get_by_text(outcome)).to_be_visible()

        go(page, "Live")
        playing = play(hush(1.5), speech("ben", 6), hush(1.5))
        expect(page.locator(".who")).to_have_text(MARKUP)
        playing.join()

        go(page, "Recent")
        expect(page.get_by_role("listitem").first).to_contain_text(MARKUP)
        press(page, "That was")
        page.get_by_role("dialog").get_by_role("button", name=MARKUP).click()
        expect(page.get_by_text("Taught by you")).to_be_visible()

        go(page, "People")
        page.locator("summary", has_text=MARKUP).click()
        press(page, "Rename")
        page.get_by_label("New name").fill("ben")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Renamed")).to_be_visible()
        page.locator("summary", has_text="ana").click()
        press(page, "Forget")
        page.get_by_role("dialog").get_by_role("button", name="Forget").click()
        expect(page.get_by_text("Forgot ana")).to_be_visible()

    expect(page.get_by_text("cannot be reached")).to_be_visible()
    with Site(path, "", microphone.env, site.port):
        expect(page.get_by_text("cannot be reached")).to_be_hidden()
        page.reload()
        expect(page.locator("summary")).to_have_text([re.compile(r"ben .* 2 recordings")])


def test_the_demo_logs_in_and_its_stranger_can_be_named(page):
    with subprocess.Popen([*RTSPK, "demo", "--web"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        try:
            link = demo.stdout.readline().split()[1]
            until(lambda: "serving" in demo.stderr.readline())
            page.goto(link)
            go(page, "Door")
            page.get_by_label("Code or fob").fill("4711")
            press(page, "Allow")
            expect(page.get_by_text("code 1")).to_be_visible()
            go(page, "Device")
            press(page, "Run the checks")
            expect(page.get_by_text("real-time factor")).to_be_visible()
            go(page, "Recent")
            stranger = page.get_by_role("listitem").filter(has_text="unlike anyone").last
            expect(page.get_by_role("listitem").nth(3)).to_be_visible()
            stranger.get_by_role("button").click()
            page.get_by_label("Someone new").fill("cori")
            page.get_by_label("agreed").check()
            press(page, "Add this person")
            expect(page.get_by_text("Enrolled cori")).to_be_visible()
            go(page, "Live")
            expect(page.locator(".who")).to_have_text("cori")
        finally:
            demo.terminate()
