"""The teachers, through the real openai client, against a server of the test's own."""

import itertools
import json
import threading

import numpy as np
import pytest
from chat_server import ChatServer, Http, completion

import carla_ast
from carla_ast.errors import CarlaAstError, InputError
from carla_ast.results.summary import Settings
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.storage.run_folder import load_run

GOOD = "ax=-0.3, ay=0.4"
KEY = "sk-made-up-for-this-test"
OUT_STOP_BACK = [
    {"do": "walk", "vy": 1.5, "until_y": 3},
    {"do": "walk", "for_seconds": 1},
    {"do": "walk", "vy": -1},
]


def shortened(name="crosswalk", duration=0.4):
    return carla_ast.load_scenario(name).model_copy(update={"duration": duration})


@pytest.fixture
def server():
    with ChatServer(lambda _: GOOD) as running:
        yield running


@pytest.fixture
def settings(server, tmp_path):
    return {"model": "rule", "url": server.url, "cache": tmp_path / "cache"}


@pytest.fixture
def teach(settings):
    """Stage 1 alone, by default one episode of two steps. Returns the notes and the demonstrations."""

    def call(scenario=None, sut="idm", steps=10_000, **arguments):
        arguments = settings | {"demonstrations": 1} | arguments
        chosen = Settings(scenario="", sut=sut, method="llm", method_args=arguments, steps=steps)
        with Campaign(Setup(World(scenario or shortened()), sut), chosen) as campaign:
            campaign.method.search(campaign.job)
        return campaign.job.notes, campaign.meter.archive.entries()

    return call


def first_then(*replies, rest=GOOD):
    script = itertools.chain(replies, itertools.repeat(rest))
    return lambda _: next(script)


def commands(entry):
    return entry.record.commands[0, : entry.record.steps[0], 1].tolist()


@pytest.mark.parametrize(
    "reply",
    [
        f"```\n{GOOD}\n```",
        f"<think>ax=1, ay=0</think>{GOOD}",
        "ax=\u22120.3, ay=0.4",
        completion(GOOD, reasoning_content="ax=1, ay=0"),
        completion([{"type": "thinking", "thinking": "ax=1, ay=0"}, {"type": "text", "text": GOOD}]),
    ],
)
def test_a_readable_answer_steers_the_pedestrian(server, teach, reply):
    server.reply = lambda _: reply
    notes, [entry] = teach()
    assert commands(entry) == [[-0.3, 0.4]] * 2
    assert (notes["LLM calls"], notes["LLM prompt tokens"], notes["LLM completion tokens"]) == (2, 200, 14)
    assert notes["LLM unreadable answers (%)"] == notes["LLM out-of-limit answers (%)"] == 0
    assert [request["temperature"] for request in server.requests] == [0, 0]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion("ax=0.9, ay=0.1", "length"), "cut off"),
        (completion(""), "empty"),
        (completion(None, reasoning_content="ax=0.9, ay=0.1"), "empty"),
        (Http(200, {"choices": []}), "empty"),
        (completion(None, refusal="I can't help with that."), "refusal"),
        (completion(None, "content_filter"), "refusal"),
        ("I would rather wait at the kerb.", "two plain decimal numbers"),
    ],
)
def test_an_unreadable_answer_is_asked_for_again_and_counted(server, teach, reply, reason):
    server.reply = first_then(reply)
    notes, [entry] = teach()
    assert commands(entry) == [[-0.3, 0.4]] * 2
    assert (notes["LLM calls"], notes["LLM unreadable answers (%)"]) == (3, 33.3)
    assert reason in server.prompts[1].removeprefix(server.prompts[0])


def test_an_answer_beyond_the_limit_is_shortened_and_counted(server, teach):
    server.reply = first_then("ax=-30, ay=40")
    notes, [entry] = teach()
    assert commands(entry)[0] == pytest.approx([-0.6, 0.8])
    assert notes["LLM out-of-limit answers (%)"] == 50


def test_a_model_that_rejects_temperature_is_asked_without(server, teach):
    rejection = Http(400, {"error": {"message": "Unsupported value: 'temperature' does not support 0"}})
    server.reply = lambda _: rejection if "temperature" in server.current.request else GOOD
    teach(request={"max_tokens": 64})
    assert [("temperature" in request, request["max_tokens"]) for request in server.requests] == [
        (True, 64),
        (False, 64),
        (False, 64),
    ]


def test_rate_limits_server_errors_and_time_outs_are_retried(server, teach):
    script, late = first_then(None, Http(429, {}), Http(503, {})), threading.Event()
    server.reply = lambda prompt: script(prompt) or (late.wait(30) and "ax=1, ay=0")
    notes, [entry] = teach(timeout=1)
    late.set()
    assert commands(entry) == [[-0.3, 0.4]] * 2
    assert notes["LLM calls"] == 2
    assert len(server.requests) >= 5


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Pedestrians should look both ways.", "(?s)no readable answer in 4 tries.*look both ways"),
        (Http(404, {"error": {"message": "no such model"}}), "rule at http.*no such model"),
        (Http(429, {"error": {"message": "quota used up"}}), "quota used up"),
        (Http(200, "<html>Sign in</html>"), "did not answer with a chat completion.*Sign in"),
    ],
)
def test_a_lasting_fault_stops_the_run_with_an_example(server, teach, reply, message):
    server.reply = lambda _: reply
    with pytest.raises(CarlaAstError, match=message) as raised:
        teach()
    assert raised.value.exit_status == 3


def test_an_endpoint_that_is_down_is_named(teach):
    with ChatServer() as gone:
        pass
    with pytest.raises(CarlaAstError, match=f"{gone.url} failed.*Connection error"):
        teach(url=gone.url, retries=0)


def test_the_key_is_sent_but_never_printed_or_stored(server, settings, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CARLA_AST_LLM_KEY", f"{KEY}\n")
    server.reply = lambda _: Http(401, {"error": {"message": f"Incorrect API key: {KEY}"}})
    arguments = [word for name, value in settings.items() for word in ("--method-arg", f"{name}={value}")]
    result = cli("run", "--sut", "idm", "--method", "llm", "--out", "run", *arguments)
    assert server.keys == {f"Bearer {KEY}"}
    assert result.returncode == 3
    assert "Incorrect API key: ***" in result.stderr
    assert "Traceback" not in result.stderr
    assert KEY not in result.stdout + result.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_key_meant_for_another_service_is_not_sent(server, teach, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}")
    monkeypatch.delenv("CARLA_AST_LLM_KEY", raising=False)
    teach()
    assert server.keys == {"Bearer none"}


def test_episodes_are_asked_about_at_once(server, teach):
    together = threading.Barrier(10)
    server.reply = lambda _: GOOD if together.wait(20) >= 0 else ""
    notes, entries = teach(demonstrations=10)
    assert (notes["LLM calls"], len(entries)) == (20, 10)


def test_a_repeated_run_is_free_but_another_model_is_asked(server, teach):
    teach(demonstrations=3)
    notes, entries = teach(demonstrations=3)
    assert (len(server.requests), notes["LLM calls"], notes["LLM answers from the cache"]) == (6, 0, 6)
    assert commands(entries[2]) == [[-0.3, 0.4]] * 2
    assert teach(demonstrations=3, model="other")[0]["LLM calls"] == 6


def test_a_run_stops_at_the_cap_and_resumes_from_the_cache(server, settings, tmp_path):
    arguments = settings | {"demonstrations": 4, "episodes": 4, "cloning": False, "max_calls": 5}
    with pytest.raises(CarlaAstError, match="cap of 5 calls"):
        carla_ast.run(shortened(), "idm", method="paper", method_args=arguments, out=tmp_path / "run", quiet=True)
    assert len(server.requests) == 5
    assert load_run(tmp_path / "run").summary.partial
    run = carla_ast.run(out=tmp_path / "run", resume=True, quiet=True)
    assert len(server.requests) == 8
    assert [entry.adversary for entry in run.entries.values()] == ["llm_demonstration"] * 4
    assert run.policy


def test_the_prompt_has_six_parts_and_two_seconds_of_history(server, teach):
    teach(shortened(duration=2.6))
    prompt = server.prompts[-1]
    parts = [line for line in prompt.splitlines() if line.startswith("#")]
    assert parts == ["# Role", "# Background", "# Task", "# Environment", "# State", "# Output"]
    times = [line.split(":")[0] for line in prompt.splitlines() if line.startswith("t = ")]
    assert (times[0], times[-1], len(times)) == ("t = 0.4", "t = 2.4", 11)


def test_the_prompt_is_filled_from_the_scenario(server, teach):
    fields = shortened().model_dump(mode="json")
    fields["road"] |= {"lanes": 6, "crosswalk": 44}
    fields["ego"]["start"] |= {"x": 10, "speed": 8}
    fields["actors"][0] |= {"start": {"x": 44.35, "y": 1}, "max_acceleration": 1.7}
    teach(type(shortened()).model_validate(fields))
    prompt = server.prompts[0]
    assert prompt.count("- A lane") == 6
    assert "crosswalk at x = 44." in prompt
    assert "32 m ahead of the car's front bumper and 2.75 m from its centre line, which is toward +y" in prompt
    assert "level with you in 4 s" in prompt
    assert "its length is at most 1.7" in prompt


def test_each_pedestrian_of_a_group_is_asked(server, teach):
    scenario = shortened("group")
    server.reply = lambda prompt: GOOD if "plays pedestrian 1 " in prompt else "ax=0.1, ay=0"
    _, [entry] = teach(scenario)
    first, second = entry.record.commands[0, 0, World(scenario).adversaries[:2]].tolist()
    assert (first, second) == ([-0.3, 0.4], [0.1, 0])


def test_a_template_of_ones_own_is_used_as_an_editor_saved_it(server, teach, tmp_path):
    (tmp_path / "own.jinja").write_bytes("\ufeffFußgänger {{ me.number }}\r\n{{ lanes | length }} lanes".encode())
    teach(prompt=tmp_path / "own.jinja")
    assert server.prompts == ["Fußgänger 1\n4 lanes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a\n{% if %}", "own.jinja, line 2"), ("{{ speed }}", "'speed' is undefined.*history"), ("\n", "empty prompt")],
)
def test_a_faulty_template_is_named_before_any_call(server, teach, tmp_path, text, message):
    (tmp_path / "own.jinja").write_text(text)
    with pytest.raises(InputError, match=message):
        teach(prompt=tmp_path / "own.jinja")
    assert not server.requests


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": None}, "give both model=NAME and url=ADDRESS"),
        ({"url": "127.0.0.1:1"}, "an address such as"),
        ({"url": f"http://me:{KEY}@127.0.0.1:1/v1"}, "CARLA_AST_LLM_KEY"),
        ({"api_key": KEY}, "unknown field"),
        ({"request": {"stream": True}}, "may not set stream"),
        ({"prompt": "missing.jinja"}, "prompt: Path does not point to a file"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(teach, arguments, message):
    with pytest.raises(InputError, match=message) as raised:
        teach(**arguments)
    assert KEY not in str(raised.value)


def test_a_plan_takes_one_call_an_episode_and_hears_the_verdict(server, teach):
    stay, stand = [{"do": "walk"}], [{"do": "stand_at", "y": 3.75}]
    server.reply = first_then('{"legs": []}', json.dumps({"legs": stay}), rest=json.dumps({"legs": stand}))
    notes, entries = teach(shortened(duration=10), "static_filter", steps=150, mode="plans", demonstrations=3)
    assert notes["LLM calls"] == 4
    assert "has 0 legs" in server.prompts[1]
    assert 'attempt 1 from this start: {"legs": [{"do": "walk"}]}\nWhat came of it: No collision' in server.prompts[2]
    assert "attempt 2" in server.prompts[3]
    assert [entry.adversary for entry in entries[:3]] == ["llm_plan_demonstration"] * 3


def test_a_sentence_is_searched_around_without_further_calls(server, teach):
    server.reply = lambda _: json.dumps({"legs": OUT_STOP_BACK})
    sentence = "a child runs out, stops, and turns back {{ 7 * 7 }}"
    _, entries = teach(shortened(duration=10), "late", behaviour=sentence, demonstrations=3)
    assert len(server.prompts) == 3
    assert all(sentence in prompt for prompt in server.prompts)
    varied = [entry for entry in entries if entry.adversary == "varied_plan"]
    assert len({entry.kind for entry in varied if entry.kind >= 0}) >= 3
    for entry in varied:
        assert np.sign(entry.parameters[0, :3, 1:3]).tolist() == [[0, 1], [0, 0], [0, -1]]
