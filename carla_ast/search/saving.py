"""Saving what a recorder finds while it is at work."""

from collections.abc import Callable

from carla_ast.errors import CarlaAstError
from carla_ast.results.summary import Summary
from carla_ast.search.recorder import Recorder
from carla_ast.storage.consent import record_as_own
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_writer import RunWriter


def what_stopped(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "an interrupt"
    return str(error) if isinstance(error, CarlaAstError) else repr(error)


def conduct_and_save(
    recorder: Recorder,
    folder: ResultFolder,
    conduct: Callable[[], Summary],
    show: Callable[[Summary], None] = lambda _: None,
) -> tuple[Summary, BaseException | None]:
    """Returns what was saved last, and what stopped the work early, if anything did. `show` sees the saves before."""
    writer = RunWriter(folder, recorder.meter.world)

    def save(summary: Summary) -> Summary:
        writer.save(summary, recorder.meter.archive.entries(), recorder.policy)
        return summary

    def save_when_due() -> None:
        if writer.due:
            show(save(recorder.summary(partial=True)))

    record_as_own(recorder.settings)
    try:
        show(save(recorder.summary(partial=True)))
        recorder.meter.after_each_chunk.append(save_when_due)
        return save(conduct()), None
    except (KeyboardInterrupt, Exception) as error:
        return save(recorder.summary(True, what_stopped(error))), error
