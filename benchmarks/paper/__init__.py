"""The tables and figures of Wen et al., ours beside the published ones."""

from rich.markdown import Markdown
from rich.progress import track

from carla_ast.errors import InputError
from carla_ast.reporting.terminal import plain_console
from carla_ast.storage.result_folder import ResultFolder

from .figures import DRAWINGS, draw_figures
from .markdown import costs_table, llm_table, metrics_table
from .measuring import Measurements, measured
from .tables import llm_rows, method_rows, tables

FILES = ("tables.md", *(f"{name}.png" for name in DRAWINGS))
SEEDS = 5
STEPS = 36_500  # 30 demonstrations, 600 episodes and 100 test starts, each at its longest
QUICK_STEPS = 1_500
_TABLE_WIDTH = 120  # in less, figures are cut off


def bench_paper(out: ResultFolder, quick: bool, model: str | None = None, url: str | None = None) -> Measurements:
    """Runs that `out` already holds are not made again."""
    if bool(model) != bool(url):
        raise InputError("For the LLM rows give both --model and --url.")
    seeds, steps = (1, QUICK_STEPS) if quick else (SEEDS, STEPS)
    rows, asked = tables(model, url), llm_rows(model, url)
    # The model's rows come first, so that a wrong address shows at once.
    results: Measurements = {row.case: [] for table in (asked, *rows.values()) for row in table if row.case}
    runs = [(case, seed) for seed in range(seeds) for case in results]
    for case, seed in track(runs, "runs", console=plain_console(stderr=True), transient=True):
        results[case].append(measured(case, seed, steps, out.path))

    sections = {title: metrics_table(table, results) for title, table in rows.items()}
    sections["Training, against IDM"] = costs_table(method_rows("idm"), results)
    if asked:
        sections["The model's answers"] = llm_table(asked, results)
    legend = f"Seeds: {seeds}. Planner steps a run: at most {steps:,}. A cell is the median (and the range)."
    text = "\n\n".join([legend, *(f"### {title}\n\n{table}" for title, table in sections.items())])
    with out.saving() as draft:
        (draft / FILES[0]).write_text(text + "\n", encoding="utf-8")
        draw_figures(results, draft)
    console = plain_console()
    console.width = max(console.width, _TABLE_WIDTH)
    console.print(Markdown(text), f"\nTables and figures are in {out.path}")
    return results
