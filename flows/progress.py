"""Progress with the time left: a bar in a terminal, and an occasional line in a log."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_LOG_INTERVAL = 15


def duration(seconds: float) -> str:
    """A rough duration, such as `40 s`, `12 min` or `2.5 h`."""
    if seconds < 90:
        return f"{max(5, round(seconds / 5) * 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress_bar(work: float, expected: float, *, show: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that adds to the `work` done. `expected` seconds is the first estimate."""
    console = Console(stderr=True, quiet=not show)
    live = console.is_terminal or console.is_jupyter
    columns = (BarColumn(), TaskProgressColumn(), TextColumn("about {task.description} left"))
    logged = started = time.monotonic()
    history = deque([(started, 0.0)])

    with Progress(
        *columns, console=console, transient=True, disable=not (show and live), refresh_per_second=2
    ) as bar:
        task = bar.add_task(duration(expected), total=work)

        def advance(amount: float) -> None:
            nonlocal logged
            now, done = time.monotonic(), min(history[-1][1] + amount, work)
            history.append((now, done))
            # The pace of the later two thirds, which leaves out starting up and compiling.
            while history[1][1] < done / 3:
                history.popleft()
            left = expected
            if done > 0.05 * work and done > history[0][1]:
                left = (work - done) * (now - history[0][0]) / (done - history[0][1])
            bar.update(task, completed=done, description=duration(left))
            if not live and now - logged > _LOG_INTERVAL:
                logged = now
                console.print(
                    f"{done / work:.0%} done, about {duration(left)} left", highlight=False
                )

        yield advance
