"""A fit's progress, in a terminal, a notebook or a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def fit_progress(shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """A bar on standard error, moved by calling with a share and a stage. A log gets lines."""
    from rich import progress
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, stderr=True, quiet=not shown)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    live = shown and (console.is_terminal or console.is_jupyter)
    with progress.Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("", total=1)

        def report(share: float, stage: str) -> None:
            if not live and stage != bar.tasks[0].description:
                console.print(f"{share:4.0%} {stage}")
            bar.update(task, completed=share, description=stage)

        yield report
