"""A rule from another package, examples/my_rule.py, works in every command."""

import json
import shutil

import pytest
from planners import EXAMPLES, MY_PLANNER

import carla_ast


def test_it_gives_findings_a_report_an_export_and_a_failing_check(cli, tmp_path, monkeypatch):
    (package := tmp_path / "site" / "my_rule-1.0.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: my-rule\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[carla_ast.rules]\nlaunch = my_rule:Launch\n")
    shutil.copy(EXAMPLES / "my_rule.py", tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert cli("run", "--sut", MY_PLANNER, "--method", "random", "--steps", "1000", "--out", "run").returncode == 0
    finding = json.loads((tmp_path / "run/summary.json").read_text(encoding="utf-8"))["findings"][-1]
    assert (finding["rule"], finding["sentence"]) == ("launch", "Accelerated at up to 2.0 m/s².")
    checked = cli("check", "run", "--sut", "sound")  # which accelerates at 2.5 m/s²
    assert (checked.returncode, "It breaks launch" in checked.stdout) == (1, True)

    # This process does not have the rule. The run still opens, and a check does not pass without it.
    assert finding["sentence"] in carla_ast.report(tmp_path / "run").read_text(encoding="utf-8")
    assert 'value="launch"' in carla_ast.export(tmp_path / "run", out=tmp_path / "out", quiet=True)[-1].read_text()
    with pytest.raises(carla_ast.InputError, match="'launch'"):
        carla_ast.check(tmp_path / "run", "sound")
