"""The pages, in a real browser."""

import dataclasses
import shlex
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from lazy_fixes import Races
from playwright.sync_api import expect, sync_playwright

import carla_ast
from carla_ast.reporting.comparison_page import write_comparison
from carla_ast.results.summary import Fault
from carla_ast.state import VX, VY, X, Y
from carla_ast.storage.validation_file import Attempt, Check, Validation

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]
GHOST = 2  # drawn after the two actors
HTML = "</script><img src=x onerror=alert(1)><i>&amp;"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need chromium on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, "--no-first-run"])


@contextmanager
def opened(browser, path, anchor="", width=1300, **options):
    """Fails on any console message, script error, dialog or request."""
    page, trouble, address = browser.new_page(viewport={"width": width, "height": 900}, **options), [], path.as_uri()
    page.set_default_timeout(60_000)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or trouble.append(request.url))
    page.goto(address + anchor)
    page.wait_for_selector("body[data-ready=all]")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
    assert trouble == []


@pytest.fixture
def run(stored_run, tmp_path):
    return carla_ast.load_run(shutil.copytree(stored_run.folder, tmp_path / "my run"))


def shown_number(page, selector):
    return float(page.inner_text(selector).split()[0])


def position(page, actor, view="#scene"):
    transform = page.locator(f"{view} > g > g").nth(actor).get_attribute("transform")
    return [float(value) for value in transform.split("(")[1].split(")")[0].split()]


def test_a_finding_is_picked_played_and_scrubbed(browser, run):
    finding = run.summary.findings[0]
    example = run.entries[finding.example]
    frames, times = example.record.frames(0), example.record.times[0]
    with opened(browser, carla_ast.report(run)) as page:
        expect(page.locator("h1")).to_contain_text("Failures: ")
        page.locator(".listing.acquittal").first.click()
        expect(page.locator("#outcome")).to_contain_text("not counted")

        page.locator(".listing", has_text=finding.sentence).click()
        expect(page.locator("#outcome")).to_contain_text(f"at {example.judgement['impact_speed'] * 3.6:.0f} km/h")
        page.locator("#scrubber").fill("1")
        expect(page.locator("#play")).to_have_text("Play")
        for actor in (0, 1):
            assert position(page, actor) == pytest.approx(frames[5, actor, [X, Y]], abs=0.006)
        assert shown_number(page, "#now-speed") == pytest.approx(np.hypot(*frames[5, 0, [VX, VY]]), abs=0.06)

        page.click("#play")
        expect(page.locator("#clock")).not_to_have_text("1.0 s")
        expect(page.locator("#play")).to_have_text("Play")
        assert position(page, 0) == pytest.approx(frames[-1, 0, [X, Y]], abs=0.006)
        assert shown_number(page, "#now-ttc") == 0
        assert shown_number(page, "#now-careful") == 0
        assert frames[0, 0, X] < position(page, GHOST)[0] != position(page, 0)[0]

        area = page.locator("#signals .gridlayer .ygrid").first.bounding_box()
        page.mouse.click(area["x"] + area["width"] / 2, area["y"] + 5)
        end = float(page.get_attribute("#scrubber", "max"))
        assert end >= times[-1] - 0.01
        assert shown_number(page, "#clock") == pytest.approx(end / 2, abs=0.1)

        replay = shlex.split(page.locator("#commands code").first.inner_text())
        assert replay == ["carla-ast", "replay", str(run.folder), "--episode", str(finding.example)]

        page.locator("[data-chart=kinds-0]").scroll_into_view_if_needed()
        hardest = max(run.collisions, key=lambda entry: entry.judgement["impact_speed"])
        squares = page.locator("[data-chart=kinds-0] .heatmap-label text")
        assert sum(map(int, squares.all_text_contents())) == run.summary.kinds
        rightmost = max((square.bounding_box() for square in squares.all()), key=lambda box: box["x"])
        page.mouse.click(rightmost["x"] + 2, rightmost["y"] + 5, delay=50)
        expect(page.locator("#scene")).to_be_in_viewport()
        picked = run.entries[int(page.input_value("#episode"))]
        assert picked.judgement["impact_speed"] // 2.5 == hardest.judgement["impact_speed"] // 2.5


def test_a_findings_example_is_played_beside_the_similar_episode_that_passes(browser, run):
    finding = run.summary.findings[0]
    failing, passing = (run.entries[each].record.frames(0) for each in (finding.example, finding.contrast.episode))
    with opened(browser, carla_ast.report(run)) as page:
        expect(page.locator("#difference")).to_contain_text(finding.contrast.difference)
        expect(page.locator(".listing").first).to_contain_text(f"{finding.causes[0].experiments.scenes} staged scenes")
        page.locator("#scrubber").fill("2")
        for view, frames in (("#scene", failing), ("#contrast", passing)):
            for actor in (0, 1):
                assert position(page, actor, view) == pytest.approx(frames[10, actor, [X, Y]], abs=0.006)
        assert shown_number(page, "#now-passing") == pytest.approx(np.hypot(*passing[10, 0, [VX, VY]]), abs=0.06)

        page.click("#next")
        expect(page.locator("#outcome")).to_contain_text("passes")
        expect(page.locator("#contrast")).to_be_hidden()


def test_each_finding_of_one_episode_shows_its_own_rule(browser, tmp_path):
    (tmp_path / "fast.yaml").write_text("""
        name: fast
        ego: {start: {x: 0, speed: 20}}
        actors: [{kind: pedestrian, start: {x: 90, y: 3.75}}]
    """)
    run = carla_ast.run(tmp_path / "fast.yaml", Races, method="written", out=tmp_path / "run", quiet=True)
    with opened(browser, run.folder / "report.html") as page:
        expect(page.locator("h1")).to_have_text("Failures: 2 findings (collision, speeding)")
        expect(page.locator("#outcome")).to_contain_text("Collision at")
        expect(page.locator("#also")).to_contain_text("where the limit is 50 km/h")
        page.locator(".listing", has_text="speeding").click()
        expect(page.locator("#outcome")).to_contain_text("where the limit is 50 km/h")
        expect(page.locator("#also")).to_contain_text("Collision at")
        expect(page.locator("#signals .annotation-text", has_text="speeding")).to_be_visible()
        expect(page.locator("#commands")).to_contain_text("--finding 2")
        expect(page.locator("#rules tr", has_text="stuck")).to_contain_text("not found broken")


def test_it_works_by_keyboard_on_a_narrow_screen_and_shows_carlas_result(browser, run):
    finding = run.summary.findings[0]
    attempts = [
        Attempt(episode=0, verdict=verdict, kind=None, impact_speed=None, adversary_error=error, ego_error=None)
        for verdict, error in (("avoidable", 0.05), ("none", 0.12), ("avoidable", None))
    ]
    check = Check(finding=1, episode=finding.example, mode="replay", twin_verdict="avoidable", attempts=attempts)
    check.video = "validation/1/a b.mp4"
    validation = Validation(sut="late", partial=False, checks=[check])
    (run.folder / "validation.json").write_text(validation.model_dump_json())
    with opened(browser, carla_ast.report(run), width=360, reduced_motion="reduce") as page:
        expect(page.locator(".listing").first).to_contain_text("✓ reproduced in CARLA")
        expect(page.locator("#carla")).to_contain_text("Broke collision in 2 of 3 attempts; no collision in 1")
        expect(page.locator("#carla")).to_contain_text("0.12 m")
        expect(page.locator("#carla a")).to_have_attribute("href", "./validation/1/a%20b.mp4")

        for key in ("Tab", "ArrowDown"):
            page.keyboard.press(key)
        expect(page.get_by_role("radio").nth(1)).to_be_checked()
        expect(page.locator("#carla")).to_be_hidden()
        for key in ("ArrowUp", "Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        assert int(page.input_value("#episode")) == finding.contrast.episode
        for key in ("Tab", "Tab", "Home", "PageUp", "ArrowRight", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator("#clock")).to_have_text("1.2 s")
        page.keyboard.press("Space")
        expect(page.locator("#clock")).not_to_have_text("1.2 s")


def test_names_with_html_stay_text(browser, run, tmp_path):
    settings = run.summary.settings.model_copy(update={"sut": HTML, "scenario": HTML, "sut_args": {HTML: HTML}})
    changes = {"settings": settings, "notes": {HTML: HTML}, "curves": {HTML: [1.0, float("nan"), 2.0]}}
    other = next(entry for entry in run.entries.values() if entry.verdict.label == "stopped")
    changes["faults"] = [Fault(sentence=HTML, episodes=[other.episode], example=other.episode)]
    summary = run.summary.model_copy(update=changes | {"partial": True, "stopped_by": HTML})
    entries = run.entries | {other.episode: dataclasses.replace(other, fault=f"Traceback\nValueError: {HTML}")}
    named = dataclasses.replace(run, summary=summary, entries=entries)
    with opened(browser, carla_ast.report(named), f"#episode-{other.episode}") as page:
        assert page.title().startswith(f"{HTML} in {HTML}")
        expect(page.locator(".context b")).to_have_text([HTML, HTML])
        for part in ("#partial", ".listing.fault", "#fault", "#commands", "#settings", "#training"):
            expect(page.locator(part)).to_contain_text(HTML)
        assert page.locator("img").count() == 0

    write_comparison(carla_ast.compare(run, named, quiet=True), tmp_path / "compare.html")
    with opened(browser, tmp_path / "compare.html", width=400) as page:
        expect(page.locator("h1")).to_contain_text(HTML)
        expect(page.locator("[data-chart=discovery]")).to_contain_text("</script><img src=x")
        expect(page.locator("tr", has_text="Kinds of them").locator("td")).to_have_text([str(summary.kinds)] * 2)
        assert page.locator("img").count() == 0
        assert page.locator("a").first.get_attribute("href") == "my%20run/report.html"


def test_a_run_with_nothing_to_play_says_so(browser, tmp_path):
    run = carla_ast.run("ncap_cpna_25@20", "sound", method="written", steps=200, workers=0, out=tmp_path, quiet=True)
    with opened(browser, carla_ast.report(run)) as page:
        expect(page.locator("h1")).to_have_text("Clear: no rule was found broken")
        expect(page.locator("header")).to_contain_text("does not show that the planner is safe")
        expect(page.locator("#verdicts")).to_contain_text("0 collisions")
        assert page.locator("#player").count() == 0
