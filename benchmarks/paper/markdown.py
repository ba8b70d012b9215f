"""The benchmark's results as Markdown tables."""

from collections.abc import Iterable, Sequence
from statistics import median

from .measuring import Measurement, Measurements, episodes_to_converge
from .tables import PUBLISHED_CONVERGENCE, Row

_METRICS = ("CR %", "RSS_Prop %", "PTD m", "Jerk m/s³", "Avoidable %", "Kinds", "Published CR / RSS_Prop / PTD / jerk")
_COSTS = ("Episodes to converge", "Published", "Training steps a CPU-second", "Microseconds a decision")
_LLM_NOTES = ("LLM seconds per decision", "LLM unreadable answers (%)", "LLM out-of-limit answers (%)")


def metrics_table(rows: Sequence[Row], results: Measurements) -> str:
    return _table(
        _METRICS, [[row.label, *_metrics(results[row.case] if row.case else []), _published(row)] for row in rows]
    )


def costs_table(rows: Sequence[Row], results: Measurements) -> str:
    lines = []
    for row in rows:
        if row.case and (runs := [run for run in results[row.case] if run.seconds_a_decision]):
            converged = _spread(episodes_to_converge(run.curve) for run in runs)
            decision = _spread((run.seconds_a_decision for run in runs), 1, 1e6)
            published = str(PUBLISHED_CONVERGENCE.get(row.label, "-"))
            lines.append([row.label, converged, published, _spread(run.steps_a_second for run in runs), decision])
    return _table(_COSTS, lines)


def llm_table(rows: Sequence[Row], results: Measurements) -> str:
    def note(row: Row, name: str) -> str:
        return (
            _spread((float(run.notes[name]) for run in results[row.case] if name in run.notes), 2) if row.case else ""
        )

    return _table(_LLM_NOTES, [[row.label, *(note(row, name) for name in _LLM_NOTES)] for row in rows])


def _metrics(runs: Sequence[Measurement]) -> list[str]:
    tests = [run.evaluation for run in runs]
    return [
        _spread((test.collision_rate for test in tests), 0, 100),
        _spread((test.rss_improper for test in tests), 2, 100),
        _spread(test.path_diversity for test in tests),
        _spread((test.jerk for test in tests), 1),
        _spread((test.avoidable_rate for test in tests), 0, 100),
        _spread(run.kinds for run in runs),
    ]


def _published(row: Row) -> str:
    return "{:.0f} / {:.2f} / {:.2f} / {:.2f}".format(*row.published) if row.published else "-"


def _spread(values: Iterable[float | None], decimals: int = 0, scale: float = 1.0) -> str:
    """The median, and the range where the seeds differ."""
    known = [scale * value for value in values if value is not None]
    if not known:
        return "-"
    low, middle, high = (f"{pick(known):,.{decimals}f}" for pick in (min, median, max))
    return middle if low == high else f"{middle} ({low}-{high})"


def _table(columns: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    header = [["", *columns], ["---"] * (len(columns) + 1)]
    return "\n".join(f"| {' | '.join(cell.replace('|', '/') for cell in line)} |" for line in [*header, *lines])
