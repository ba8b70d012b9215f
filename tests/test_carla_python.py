"""CARLA's client library runs under an interpreter of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

import carla_ast
from carla_ast.support.carla_python import carla_python


def test_the_tests_that_import_the_client_pass_under_its_python():
    command = [carla_python(), "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(__file__).with_name("with_client")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_the_client_a_search_runs_and_carla_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.delenv("CARLA_PYTHON", raising=False)
    monkeypatch.setattr("carla_ast.support.carla_python.find_spec", lambda name: None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    run = carla_ast.run(sut="late", method="random", steps=2000, workers=0, out=tmp_path / "run", quiet=True)
    assert run.summary.outcome == "failures"
    with pytest.raises(carla_ast.InputError, match=r"carla==0\.9\.16.*set CARLA_PYTHON"):
        carla_ast.validate(run, port=1, quiet=True)


def test_a_named_python_that_does_not_exist_is_refused(monkeypatch):
    monkeypatch.setenv("CARLA_PYTHON", "nowhere/python")
    with pytest.raises(carla_ast.InputError, match="CARLA_PYTHON=nowhere/python: no such program"):
        carla_python()
