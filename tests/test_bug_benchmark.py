"""The bug benchmark. These tests name only development bugs, and a failure must not print a held-out one."""

from collections import Counter

import numpy as np
import pytest

import carla_ast
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.agents.peers.screening import Screen
from carla_ast.benchmarks.bugs import tables
from carla_ast.benchmarks.bugs.attribution import attribute, survives_fix
from carla_ast.benchmarks.bugs.bug import Threshold
from carla_ast.benchmarks.bugs.case import Case
from carla_ast.benchmarks.bugs.catalogue import SETS, cases, places_of
from carla_ast.benchmarks.bugs.development import GapBetweenClasses, LostTrack, NobodyBeyondTheCrosswalk
from carla_ast.benchmarks.bugs.quoting import quotes
from carla_ast.benchmarks.bugs.runs import BugScore
from carla_ast.benchmarks.bugs.scoring import FindingScore, own_findings, score_findings
from carla_ast.benchmarks.bugs.setups import BASES, setup_of, world_of
from carla_ast.benchmarks.bugs.triggers import FailureLog
from carla_ast.errors import InputError
from carla_ast.results.summary import Finding, Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials

# Nothing is missed in this scenario, so the last bug cannot show.
CASE = Case("written", "stopping", "crosswalk", (GapBetweenClasses, NobodyBeyondTheCrosswalk, LostTrack))
# A pedestrian in the middle of the lane: where they start, and their steady speed along the road.
STANDS, STROLLS, STANDS_BEYOND, STROLLS_BEYOND = (50, 0.0), (50, 0.45), (65, 0.0), (65, 0.45)


def campaign_on(case, steps=10_000):
    settings = Settings(scenario=case.scenario, sut=case.base, method="random", steps=steps, workers=0)
    return Campaign(setup_of(case), settings, explain=False)


def walks(*each):
    starts = np.array([[[0, 3.75, 12, 0], [x, 3.75, speed, 0]] for x, speed in each])
    return Trials(Manoeuvres(), starts, np.arange(len(each)), np.full((len(each), 2, 1, 3), np.nan))


def entries_of(*each):
    with campaign_on(CASE) as campaign:
        results = campaign.meter.run(walks(*each))
    return [results.entry(row) for row in range(len(each))]


def finding(episodes, sentence="", rule="collision"):
    rest = {"number": 1, "kinds": 1, "example": episodes[0], "worst_impact_speed": 0, "naturalness": "ordinary"}
    return Finding(rule=rule, sentence=sentence, episodes=episodes, **rest)


def run(*first_steps, reports=()):
    findings = [FindingScore(rule="collision", sentence="", failures=1, reports=each) for each in reports]
    steps = {str(bug): each for bug, each in enumerate(first_steps)}
    return BugScore(first_steps=steps, triggered=[], findings=findings, kinds=0, seconds=0, cpu_seconds=0)


@pytest.mark.parametrize("bug_set", SETS)
def test_each_set_has_its_cases_spread_over_stages_and_planners(bug_set):
    sizes = Counter(len(set(case.bugs)) for case in cases(bug_set))
    bugs = [case.bugs[0] for case in cases(bug_set) if len(case.bugs) == 1]
    stages, bases = Counter(bug.stage for bug in bugs), {case.base for case in cases(bug_set)}
    complete = sum(bool(bug.description and places_of(bug)) for bug in set(bugs))
    steps = {world_of(case).scenario.step for case in cases(bug_set)}
    assert (sizes, complete, bases, steps) == ({4: 12, 1: 24}, 24, set(BASES), {0.1})
    assert len(stages) == 4
    assert min(stages.values()) >= 5


def test_the_sets_share_no_bug():
    names = len({bug.name for bug_set in SETS for case in cases(bug_set) for bug in case.bugs})
    assert names == 72


def test_an_unknown_bug_is_refused():
    with pytest.raises(InputError, match="Unknown bug 'none_such'"):
        BASES["stopping"](bugs=["none_such"])


@pytest.mark.parametrize(
    ("base", "scenario"), sorted({(case.base, case.scenario) for each in SETS for case in cases(each)})
)
def test_a_base_planner_breaks_no_rule(base, scenario):
    with campaign_on(Case("sound", base, scenario, ())) as campaign:
        campaign.conduct()
    assert campaign.meter.tally.engaged > 50
    assert not any(campaign.meter.tally.violations.values())
    assert campaign.meter.tally.planner_faults == 0


def test_a_failure_is_due_to_each_bug_that_causes_it_alone():
    entries = entries_of(STANDS, STROLLS, STANDS_BEYOND, STROLLS_BEYOND)
    assert [entry.breaks("collision") for entry in entries] == [False, True, True, True]
    assert attribute(CASE, entries).tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
    assert survives_fix(CASE, entries).tolist() == [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]]


def test_a_bug_is_triggered_at_the_end_of_its_first_failure():
    with campaign_on(CASE) as campaign:
        log = FailureLog(campaign.meter)
        first = campaign.meter.run(walks(STANDS, *[STROLLS] * 40)).episodes.calls
        second = campaign.meter.run(walks(STANDS_BEYOND, STANDS)).episodes.calls
    expected = [first[0] + first[1], first.sum() + second[0], None]
    assert [log.steps_to_trigger(CASE, bug) for bug in CASE.bugs] == expected


def test_findings_are_scored_by_the_bugs_behind_their_failures():
    entries = entries_of(STROLLS, STROLLS, STROLLS, STROLLS_BEYOND, STANDS_BEYOND, STANDS_BEYOND, STROLLS, STANDS)
    findings = [
        finding([0, 1, 2, 3, 4], "Did not brake for someone at between 1.1 and 3 km/h."),
        finding([5, 6]),
        finding([7], rule="stuck"),
    ]
    triggered, (pure, mixed, other) = score_findings(CASE, findings, entries)
    assert triggered == ["gap_between_classes", "nobody_beyond_the_crosswalk"]
    assert (pure.bug, pure.reports, pure.quoted) == ("gap_between_classes", True, [True, False])
    assert (pure.purity, pure.removed) == pytest.approx((4 / 5, 3 / 5))
    assert (mixed.reports, mixed.purity) == (False, 0.5)
    assert (other.bug, other.reports) == (None, False)
    assert score_findings(CASE, [], entries[-1:]) == ([], [])


def test_a_finding_reports_one_bug_and_a_bug_has_one_finding():
    assert own_findings(np.array([[0.9, 1.0]]), np.array([[5, 2]])) == {0: 0}
    assert own_findings(np.array([[0.9, 0.0], [1.0, 0.0]]), np.array([[3, 0], [50, 0]])) == {1: 0}
    assert own_findings(np.array([[1.0, 0.8], [0.8, 0.7]]), np.array([[900, 1], [1, 1]])) == {0: 1, 1: 0}


@pytest.mark.parametrize(
    ("sentence", "value", "unit", "quoted"),
    [
        ("Between 0.3 and 0.6 m/s.", 0.3, "m/s", True),
        ("Above 36 km/h.", 11, "m/s", True),
        ("Above 33 km/h.", 11, "m/s", False),
        ("Within 2.3 m.", 2, "m", True),
        ("Within 2.4 m.", 2, "m", False),
        ("At 2 m/s for 2 s.", 2, "m", False),
        ("At 2 m/s².", 2, "m/s", False),
        ("In 2 scenes.", 2, "s", False),
    ],
)
def test_a_threshold_is_quoted_within_15_percent_and_in_its_unit(sentence, value, unit, quoted):
    assert quotes(sentence, Threshold(value, unit)) is quoted


def test_the_race_counts_a_peers_steps_to_as_many_bugs():
    ours = [run(100, 200), run(400, None)]
    peers = {"slow": [run(5000, None), run(None, None)], "quick": [run(50, 600), run(2000, 9000)]}
    rows = tables.race("ours", ours, peers, 10_000)
    assert [(name, *row.values()) for name, row in rows.items()] == [
        ("ours", "3 of 4", "400", "", ""),
        ("quick", "4 of 4", "2,000", "5.0", "4.0"),
        ("slow", "1 of 4", "over 10,000", "over 25.0", "37.5"),
    ]


def test_a_second_finding_is_one_beyond_a_single_bug():
    runs = [run(1, reports=[True]), run(1, reports=[True, False, False]), run(None, reports=[False])]
    row = tables.one_bug({"ours": runs})["ours"]
    assert (row["found"], row["as exactly one finding"], row["beyond the bug"]) == ("2 of 3", "1 of 3", "2")


def test_a_peer_skips_pointless_episodes_and_cuts_others_short():
    with campaign_on(CASE) as campaign:
        screen = Screen(campaign.job)
        across = [(0.0, 0.0), (1.0, 1.0), (0.0, 1.0)]  # the speed at the start, and from then on
        starts = [np.array([[0, 3.75, 12, 0], [50, 1.0, 0, speed]]) for speed, _ in across]
        legs = [np.array([[[1.0, 0.0, speed]]] * 2) for _, speed in across]
        genes = np.array([screen.space.encode(start, 0, leg) for start, leg in zip(starts, legs, strict=True)])
        horizons = screen.preview(genes).horizons
    # The way ends 0.925 + 0.3 + 0.3 m left of the route, 4.275 m from the start. Setting off costs 0.5 s.
    assert horizons.tolist() == [0, 42 + 3, 47 + 3]


def test_the_surrogate_peer_beats_random_search_and_repeats():
    def tally(method):
        settings = Settings(scenario="crosswalk", sut="late", method=method, steps=20_000, workers=0)
        with Campaign(Setup(World(load_scenario("crosswalk")), "late"), settings, explain=False) as campaign:
            campaign.conduct()
        return campaign.meter.tally

    first, second = tally("surrogate"), tally("surrogate")
    assert 19_000 < first.planner_steps <= 20_000
    assert first.discoveries == second.discoveries
    assert first.kinds > 2 * tally("random").kinds


@pytest.mark.usefixtures("_little_effort")
def test_the_quick_benchmark_writes_its_tables_and_resumes(tmp_path):
    results = carla_ast.bench("bugs", out=tmp_path, quick=True)
    assert list(results["Four bugs at once, 3,000 planner steps"]) == ["guided", "surrogate", "mutation"]
    assert "development bugs" in (tmp_path / "bugs.md").read_text(encoding="utf-8")
    sentences = (tmp_path / "sentences.md").read_text(encoding="utf-8")
    assert any(bug.description in sentences for case in cases() for bug in case.bugs)

    saved = tmp_path / "searches" / "development-four-1-guided-3000-1.json"
    saved.write_text(
        BugScore.model_validate_json(saved.read_bytes()).model_copy(update={"kinds": 987}).model_dump_json()
    )
    again = carla_ast.bench("bugs", out=tmp_path, quick=True)
    assert again["Four bugs at once, 3,000 planner steps"]["guided"]["kinds"] == "987"
