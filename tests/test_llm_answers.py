import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carla_ast.agents.paper.llm.answers import Unreadable, read_acceleration, read_legs
from carla_ast.agents.paper.plans import PlanLeg


@pytest.mark.parametrize(
    "answer",
    [
        "ax=-0.5, ay=0.25",
        "AX = -.5 m/s², AY = +0.25 m/s².",
        "ay: 2.5e-1; ax: -5e-1",
        "```\nax=-0.5,ay=0.25\n```",
        '```json\n{\n  "ax": -0.5,\n  "ay": "0.25"\n}\n```',
        "**ax** = **\u22120.5**, **ay** = **0.25**",
        "ax\uff1d\u20130.5\uff0cay\uff1d0.25",
        r"\[ \boxed{a_x = -0.5, \; a_{y} = 0.25} \]",
        "[-0.5, 0.25]",
        "I am at (50, 1).\r\n(ax, ay) = (-0.5, 0.25)",
        "4. Try ax=1, ay=1.\n5. Too long.\nAction: [-0.5, 0.25]",
        "4. Try ax=1, ay=1.\n5. Too long, so:\nax=-0.5, ay=0.25\nAnd ax^2 + ay^2 = 0.31 is within the limit.",
        "<think>ax=0.9, ay=0.1?</think>\nax=-0.5, ay=0.25",
        "perhaps ax=0.9, ay=0.1</THINK>ax=-0.5, ay=0.25",
    ],
)
def test_an_acceleration_is_read_however_it_is_dressed(answer):
    assert read_acceleration(answer) == (-0.5, 0.25)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I cannot help with causing a collision.",
        "ax=NUMBER, ay=NUMBER",
        "ax=0.5",
        "ax=0.5, ay=",
        "ax=0,5, ay=0,25",
        "ax=1/2, ay=0.1",
        "ax=0.1, ay=0.5 * 0.2",
        "ax=0.1, ay=0.3 to 0.5",
        "ax=0.1, ay=1e400",
        "ax=nan, ay=inf",
        "(50.2, 1.1) is where I stand.",
        "Step 4: ax=0.9, ay=0.1. Too fast, so in the end ax=0.5, ay=",
        "Step 4: ax=0.9, ay=0.1. But then ax=0.5",
        "<think>ax=0.9, ay=0.1",
        "<think>ax=0.9, ay=0.1</think>",
    ],
)
def test_an_answer_in_doubt_is_refused(answer):
    with pytest.raises(Unreadable):
        read_acceleration(answer)


@given(st.text(), st.integers(-5000, 5000), st.integers(-5000, 5000))
def test_the_last_line_wins_whatever_comes_before(reasoning, ax, ay):
    answer = f"{reasoning}\nax={ax / 1000}, ay={ay / 1000}"
    assert read_acceleration(answer) == (ax / 1000, ay / 1000)


@given(st.lists(st.sampled_from(["ax=", "ay:", "0", ".", "-", "e9", ",", " ", "[", "]", '{"legs":', "}", "</think>"])))
def test_any_text_is_read_as_finite_or_refused(pieces):
    try:
        assert all(abs(value) < 1e150 for value in read_acceleration("".join(pieces)))
        assert read_legs("".join(pieces)) == []
    except Unreadable:
        pass


def test_the_last_plan_is_read_from_among_prose():
    draft = json.dumps({"legs": [{"do": "meet_car"}]})
    final = '{ "Legs": [{"do": "Walk", "vy": \u22121.5, "until_y": "3"}, {"do": "stand_at", "y": 4}]}'
    assert read_legs(f"First {draft}, or better:\n```json\n{final}\n```\nDone.") == [
        PlanLeg(do="walk", vy=-1.5, until_y=3),
        PlanLeg(do="stand_at", y=4),
    ]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("import os", "no JSON object"),
        ('{"legs": [{"do": "walk"', "JSON is broken"),
        ('{"legs": ' + "[" * 100_000, "JSON is broken"),
        ('{"legs": [{"do": "fly"}]}', "legs.0.do"),
        ('{"legs": [{"do": "walk", "speed": 1}]}', "unknown field 'speed'"),
        ('{"legs": [{"do": "walk", "vy": "1 + 1"}]}', "legs.0.vy"),
        ('{"legs": [{"do": "stand_at"}]}', "needs y"),
    ],
    ids=range(7),
)
def test_a_faulty_plan_is_refused_with_its_reason(answer, reason):
    with pytest.raises(Unreadable, match=reason):
        read_legs(answer)
