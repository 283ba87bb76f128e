"""Progress bars, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from umi_tools.runtime.workers import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar appears when its stage first has work to report."""
    columns = *bars.Progress.get_default_columns()[:3], bars.TimeRemainingColumn(elapsed_when_finished=True)
    with bars.Progress(*columns, console=Console(stderr=True), speed_estimate_period=120) as display:
        tasks: dict[str, bars.TaskID] = {}

        def show(title: str, done: float, total: float) -> None:
            if title not in tasks:
                tasks[title] = display.add_task(title)
            elif done < display.tasks[tasks[title]].completed:  # The next session of a batch.
                display.reset(tasks[title])
            display.update(tasks[title], completed=done, total=total)

        yield show
