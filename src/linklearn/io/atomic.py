"""Writes that appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from linklearn.core.errors import InputError


@contextmanager
def staged(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yields a path at which to make a file or folder, and moves it to `target` on success.

    An empty folder at `target` gives way. Anything else there does so only with `replace`.
    """
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(mkdtemp(prefix=f".{target.name}.", dir=target.parent))
        try:
            draft = scratch / target.name
            yield draft
            if not replace:
                require_free(target)
            if target.is_dir() and draft.is_dir():
                target.rename(scratch / f"{target.name}.replaced")
            draft.replace(target)
        finally:
            shutil.rmtree(scratch)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}") from None


def require_free(target: Path) -> None:
    """Refuses a path that holds anything but an empty folder."""
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(f"{target}: already exists; choose another name, or pass --overwrite")
