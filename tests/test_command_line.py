import pytest
from typer.testing import CliRunner

from carla_ast import InputError
from carla_ast.cli import build_app


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("run --sut idm --out a --scenario crosswalk --scenario group", "--scenario is given more than once"),
        ("run --sut idm --out a --seed=1 --seed 1", "--seed is given more than once"),
        ("check a --sut idm --sut late", "--sut is given more than once"),
        ("bench speed --out a --out b", "--out is given more than once"),
        ("validate a --reload --no-reload", "--reload or --no-reload is given more than once"),
        ("doctor --sut idm --sut-arg a=1 --sut-arg a=2", "--sut-arg a is given twice"),
        ("run --sut idm --out a --method-arg effort=1 --method-arg effort=2", "--method-arg effort is given twice"),
        ("run --sut idm --out a --sut-arg a=1 --sut-arg b=1 --overwrite --overwrite --scenario none", "No scenario"),
    ],
)
def test_only_what_takes_several_values_may_be_repeated(tmp_path, monkeypatch, line, told):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=told):
        CliRunner().invoke(build_app(), line, catch_exceptions=False)
    assert not list(tmp_path.iterdir())


def test_a_setting_that_could_not_be_stored_is_refused():
    with pytest.raises(InputError, match="--sut-arg takes text in UTF-8"):
        CliRunner().invoke(build_app(), "doctor --sut idm --sut-arg tile=stra\udcdfe", catch_exceptions=False)
