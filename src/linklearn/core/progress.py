"""Progress of long work. The library reports it; only a caller that asks gets bars."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

ItemT = TypeVar("ItemT")

_display: ContextVar["Progress | None"] = ContextVar("progress", default=None)


@contextmanager
def shown_on(display: "Progress") -> Iterator[None]:
    """Shows all work tracked inside the block on `display`."""
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


def track(items: Sequence[ItemT], description: str) -> Iterable[ItemT]:
    """Yields `items`, and advances a bar if one is being shown."""
    display = _display.get()
    if display is None:
        yield from items
        return
    bar = display.add_task(description, total=len(items))
    try:
        for item in items:
            yield item
            display.advance(bar)
    finally:
        display.remove_task(bar)
