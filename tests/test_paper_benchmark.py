import carla_ast
from carla_ast.benchmarks.paper import SEEDS, STEPS
from carla_ast.benchmarks.paper.measuring import episodes_to_converge, measured, stored_at
from carla_ast.benchmarks.paper.tables import tables, three_stages


def test_convergence_is_when_the_window_has_made_nine_tenths_of_its_rise():
    assert episodes_to_converge([0.0] * 200 + [4.0] * 99 + [4.1]) == 246
    assert episodes_to_converge([0.0] * 100) is None


def test_the_benchmark_resumes_and_reports_median_and_range(tmp_path):
    one = measured(three_stages(episodes=160, cloning=False), 0, STEPS, tmp_path)
    assert (one.evaluation.episodes, len(one.curve)) == (100, 160)
    for case in {row.case for table in tables(None, None).values() for row in table if row.case}:
        for seed, rate in zip(range(SEEDS), (0.9, 0.1, 0.5, 0.2, 0.3), strict=True):
            one.evaluation.collision_rate = rate
            stored_at(case, seed, STEPS, tmp_path).write_text(one.model_dump_json())

    carla_ast.bench("paper", out=tmp_path)

    lines = (tmp_path / "tables.md").read_text(encoding="utf-8").splitlines()
    ours = next(line for line in lines if line.startswith("| Three stages"))
    assert ours.startswith("| Three stages | 30 (10-90) |")
    assert ours.endswith("| 89 / 6.21 / 123.17 / 3.06 |")
    assert "| GLM-4.5 alone | - | - | - | - | - | - | 39 / 10.66 / 46.52 / 3.02 |" in lines
    assert {path.stem for path in tmp_path.glob("*.png")} == {"paths", "rss_timeline", "training", "planners"}
