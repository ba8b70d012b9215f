import base64
import dataclasses
import gzip
import json
import re
import shlex
import shutil

import numpy as np
import pytest
import shapely

import carla_ast
from carla_ast.reporting import wording
from carla_ast.reporting.scenery import COLOURS, scenery
from carla_ast.scenario.world import World
from carla_ast.state import VX, X


@pytest.fixture
def run(stored_run, tmp_path):
    return carla_ast.load_run(shutil.copytree(stored_run.folder, tmp_path / "my run"))


def page_data(path):
    packed = re.search(r'<script id="data"[^>]*>([^<]*)<', path.read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def test_the_command_writes_the_page_again(run, cli):
    (run.folder / "report.html").unlink(missing_ok=True)
    done = cli("report", "my run")
    assert (done.returncode, done.stdout.strip()) == (0, "my run/report.html")
    assert set(page_data(run.folder / "report.html")["player"]["episodes"]) == set(map(str, run.entries))


def test_the_commands_on_the_page_work_as_shown(run, cli):
    example = page_data(carla_ast.report(run))["player"]["episodes"][str(run.summary.findings[0].example)]
    commands = {
        words[1]: words[1:] for words in (shlex.split(text) for _, text in example["byFinding"]["1"]["commands"])
    }
    assert list(commands) == ["replay", "export", "validate", "check"]
    assert "exactly as stored" in cli(*commands["replay"]).stdout
    assert cli(*commands["export"]).returncode == 0
    assert len(list(run.folder.glob("export-*/*.xosc"))) == 1


def test_the_ghost_stops_where_the_regulations_driver_would(run):
    episodes = page_data(carla_ast.report(run))["player"]["episodes"]
    brake, times = 0.774 * 9.81, np.arange(5e-5, 4, 1e-4)
    braking = np.clip(0.4 + (times - 1.15) * brake / 0.6, 0.4, brake) * (times > 0.4)
    for entry in run.collisions:
        onset = entry.record.frames(0)[round(entry.judgement["onset_time"] / 0.2), 0]
        speed, ghost = onset[VX], episodes[str(entry.episode)]["ghost"]
        distance = np.maximum(speed - np.cumsum(braking) * 1e-4, 0).sum() * 1e-4
        assert ghost["track"][0][0] == pytest.approx(onset[X], abs=0.01)
        assert ghost["track"][0][-1] == pytest.approx(onset[X] + distance, abs=0.01)
        assert (ghost["speed"][-1], set(ghost["track"][1])) == (0, {3.75})


def test_the_ghost_of_a_planner_that_swerves_holds_its_line(tmp_path):
    class Drifts:
        def step(self, obs):
            return carla_ast.Control(acceleration=0.0, steering=0.01)

    (tmp_path / "parked.yaml").write_text("""
        name: parked
        ego: {start: {x: 0, speed: 10}}
        actors: [{kind: obstacle, x: 43, y: 7.25}, {kind: pedestrian, start: {x: 200, y: 0}}]
    """)
    out = tmp_path / "run"
    run = carla_ast.run(tmp_path / "parked.yaml", Drifts, method="random", steps=100, workers=0, out=out, quiet=True)
    entry = run.collisions[0]
    shown = page_data(run.folder / "report.html")["player"]["episodes"][str(entry.episode)]
    (ego_x, ego_y, _), (ghost_x, ghost_y, _) = shown["tracks"][0], shown["ghost"]["track"]
    assert (ghost_x[-1], len(set(ghost_y))) == (ego_x[-1], 1)
    assert ego_y[-1] - ghost_y[-1] == pytest.approx(entry.judgement["swerve"], abs=0.02)
    assert "steered" in shown["reaction"]


def test_a_page_that_cannot_hold_every_episode_keeps_each_lists_first(run, monkeypatch):
    monkeypatch.setattr("carla_ast.reporting.player_data.MOST_POSES", 10)
    player = page_data(carla_ast.report(run))["player"]
    assert max(len(listing["episodes"]) for listing in player["lists"]) == 2
    first, finding = player["lists"][0], run.summary.findings[0]
    assert (first["episodes"], first["stored"]) == (
        [finding.example, finding.contrast.episode],
        len(finding.failures) + 1,
    )


def test_a_partial_run_says_so_and_how_to_go_on(run):
    summary = run.summary.model_copy(update={"partial": True, "stopped_by": "an interrupt"})
    text = carla_ast.report(dataclasses.replace(run, summary=summary)).read_text(encoding="utf-8")
    assert re.search("This run is partial.*an interrupt.*carla-ast run --resume --out", text, re.DOTALL)
    assert "This run is partial" not in carla_ast.report(run).read_text(encoding="utf-8")


def test_a_resumed_runs_metrics_are_not_passed_off_as_the_whole_runs(run):
    assert "Over all the episodes" in carla_ast.report(run).read_text(encoding="utf-8")
    resumed = carla_ast.run(
        out=run.folder, resume=True, method="random", steps=run.summary.settings.steps + 500, quiet=True
    )
    title = f"Over the last {resumed.summary.episodes - run.summary.episodes} episodes"
    assert title in (run.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("discoveries", "advice"),
    [
        ([10, 20, 900], "found 1 of the 3 kinds, so a larger one would probably find more"),
        ([10] * 19 + [900], "found 1 of the 20 kinds: the search is levelling off"),
        ([10, 500], "found no new kind"),
    ],
)
def test_the_advice_on_budget_follows_the_second_half(stored_run, discoveries, advice):
    changes = {"planner_steps": 1000, "discoveries": discoveries, "kinds": len(discoveries)}
    assert advice in wording.outlook(stored_run.summary.model_copy(update=changes))


@pytest.mark.parametrize("scenario", ["crosswalk", "turn"])
def test_the_drawn_road_lies_under_the_route(scenario):
    world = World(carla_ast.load_scenario(scenario))
    rings = next(layer.rings for layer in scenery(world) if layer.colour == COLOURS["road"])
    route = shapely.LineString(world.road.route)
    points = shapely.line_interpolate_point(route, np.linspace(0.05, 0.95, 30), normalized=True)
    inside = sum(shapely.contains(shapely.Polygon(ring), points).astype(int) for ring in rings)
    assert (inside % 2 == 1).all()
    assert sum(shapely.Polygon(ring).area for ring in rings) < 40 * route.length
