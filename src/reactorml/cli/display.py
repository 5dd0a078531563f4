"""Messages and progress on standard error, tables on standard output. No text is read as markup."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from reactorml.reports.page.listing import Listing

# In a log file there are no bars; long work writes a line this often, in seconds.
PROGRESS_LINE_INTERVAL = 10.0


class Display(logging.Handler):
    """Prints log records, and draws those of `reactorml.progress.track` as bars."""

    def __init__(self) -> None:
        super().__init__()
        self._tasks: dict[str, TaskID] = {}
        self._last_line = time.monotonic()

    @cached_property
    def bars(self) -> Progress:
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            redirect_stdout=False,
        )

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        if "task" in fields:
            self._advance(fields["task"], fields["done"], fields["total"])
        elif record.levelno >= logging.WARNING:
            self._print(f"Warning: {record.getMessage()}", style="yellow")
        elif record.levelno >= logging.INFO:
            self._print(record.getMessage())

    def close(self) -> None:
        if self._tasks:
            self.bars.stop()
            self._tasks.clear()
        super().close()

    def _print(self, message: str, style: str | None = None) -> None:
        self.bars.console.print(message, style=style, soft_wrap=True)
        self._last_line = time.monotonic()

    def _advance(self, task: str, done: int, total: int) -> None:
        if not self.bars.console.is_interactive:
            if time.monotonic() - self._last_line > PROGRESS_LINE_INTERVAL:
                self._print(f"{task}: {done} of {total}")
            return
        if task not in self._tasks:
            self._tasks[task] = self.bars.add_task(task, total=total)
            self.bars.start()
        self.bars.update(self._tasks[task], completed=done, total=total)
        if done >= total:
            self.bars.remove_task(self._tasks.pop(task))
            if not self._tasks:
                self.bars.stop()


@contextmanager
def showing_messages() -> Iterator[None]:
    """Show the package's log records while the block runs."""
    logger, display = logging.getLogger("reactorml"), Display()
    logger.setLevel(logging.DEBUG)
    logger.propagate = False  # libraries add handlers to the root, which would repeat each line
    logger.addHandler(display)
    try:
        yield
    finally:
        logger.removeHandler(display)
        display.close()


def print_listings(listings: Iterable[Listing]) -> None:
    """Print each listing as a titled table."""
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # keep paths and hashes whole for grep
    for listing in listings:
        if listing.rows:
            columns = [Column(heading, overflow="fold") for heading in listing.headings]
            table = Table(*columns, box=None, show_header=any(listing.headings), header_style="dim")
            for row in listing.rows:
                table.add_row(*row)
            console.print(listing.title, style="bold")
            console.print(table)
            console.print()
