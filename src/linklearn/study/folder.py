"""The result folder: one run at a time, every file whole, and never in place of a user's files."""

import json
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from linklearn.core.errors import InputError
from linklearn.core.task import Outcome
from linklearn.study import records
from linklearn.study.store import RunStopped
from linklearn.study.variants import without_rivals

FORMAT_VERSION = 1

Mode = Literal["resume", "update", "overwrite"]
"""What becomes of an earlier result. It may only grow, or its unchanged jobs stay, or none do."""

_SCORES = Path("scores")
_INDEX, _LOCK = _SCORES / "index.json", _SCORES / "linklearn.lock"
_JOBS, _DRAFT = _SCORES / "jobs", _SCORES / "draft"


def fresh_folder(name: str) -> Path:
    """`results/NAME`, or the first of `results/NAME-2`, `-3` and so on that does not exist."""
    path, run = Path("results", name), 1
    while path.exists():
        run += 1
        path = Path("results", f"{name}-{run}")
    return path


def read_index(folder: Path) -> dict[str, Any] | None:
    """None if no run has finished there."""
    try:
        index = json.loads((folder / _INDEX).read_bytes())
        version, _ = int(index["format_version"]), list(index["files"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / _INDEX}: not a linklearn index: {error!r}") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: the result has format version {version}, and this linklearn reads up to "
            f"{FORMAT_VERSION}; upgrade linklearn"
        )
    return index


def is_result(folder: Path) -> bool:
    """Whether a run has started there."""
    return read_index(folder) is not None or (folder / _LOCK).is_file()


class ResultFolder:
    """The store of a run's jobs, and the place of its final files."""

    def __init__(self, path: Path, task: str) -> None:
        self.path, self._task = path, task
        self._root = path.absolute()
        self._finished: set[str] = set()

    @contextmanager
    def held_for(self, jobs: Collection[str], mode: Mode) -> Iterator[None]:
        """Makes or opens the folder, and keeps other runs out of it.

        A new folder is removed again if the block meets bad input, or ends before any job has.
        """
        with _writing(self.path):
            is_new = not is_result(self.path)
            if is_new and not self._is_vacant():
                raise InputError(
                    f"{self.path}: exists and is not a linklearn result; give a new or empty folder"
                )
            made = [path for path in (self._root, *self._root.parents) if not path.exists()]
            (self._root / _SCORES).mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            is_new = is_new and not self._stored()
            try:
                self._take_stock(jobs, mode)
                yield
            except BaseException as error:
                is_bad_input = isinstance(error, InputError) and not isinstance(error, RunStopped)
                if is_new and (is_bad_input or not self._finished):
                    shutil.rmtree(self._root / _SCORES, ignore_errors=True)
                    for path in made:
                        with suppress(OSError):
                            path.rmdir()
                raise

    def __contains__(self, job: object) -> bool:
        return job in self._finished

    def keep(self, job: str, outcome: Outcome | bytes) -> None:
        with _writing(self.path):
            record = outcome if isinstance(outcome, bytes) else records.encode(outcome, self._task)
            (draft := self._root / _DRAFT / "job").write_bytes(record)
            draft.replace(self._file(job))
        self._finished.add(job)

    def record(self, job: str) -> bytes:
        return self._file(job).read_bytes()

    def outcome(self, job: str) -> Outcome:
        return records.decode(self.record(job))

    def model(self, job: str) -> Any:
        return records.model_of(self.record(job))

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yields a draft for the final files, which then replace those of an earlier result."""
        with drafted(self.path) as draft:
            (draft / _SCORES).mkdir()
            yield draft
            made = filter(Path.is_file, draft.rglob("*"))
            files = sorted(path.relative_to(draft).as_posix() for path in made)
            index = {"format_version": FORMAT_VERSION, "files": files}
            (draft / _INDEX).write_text(json.dumps(index, indent=1), encoding="utf-8")
            earlier = read_index(self._root) or {"files": []}
            for name in set(map(str, earlier["files"])).difference(files):
                self._remove(name)
        for job in self._stored() - self._finished:
            self._file(job).unlink()

    def _is_vacant(self) -> bool:
        """A run that is killed at its very start leaves an empty `scores`."""
        if not self._root.is_dir():
            return not self._root.exists()
        return all(path.name == _SCORES.name and path.is_dir() for path in self._root.rglob("*"))

    def _take_stock(self, jobs: Collection[str], mode: Mode) -> None:
        stored = self._stored()
        if mode == "resume" and (
            others := set(map(without_rivals, stored)) - set(map(without_rivals, jobs))
        ):
            raise InputError(
                f"{self.path}: holds an earlier result, and {len(others):,} of its {len(stored):,} "
                "jobs differ from this study in a method, option, seed, data file or version; "
                "choose another folder, or pass --update to replace those, or --overwrite for all"
            )
        if mode != "overwrite":
            self._finished = {j for j in stored if j in jobs and records.is_whole(self._file(j))}
        with _writing(self.path):
            for name in (_JOBS, _DRAFT):
                (self._root / name).mkdir(exist_ok=True)

    def _stored(self) -> set[str]:
        return {path.stem for path in (self._root / _JOBS).glob("*.npz")}

    def _file(self, job: str) -> Path:
        return self._root / _JOBS / f"{job}.npz"

    def _remove(self, name: str) -> None:
        """Removes a file of an earlier result, and the folders that this leaves empty."""
        root, path = self._root.resolve(), (self._root / name).resolve()
        if path.is_file() and path.is_relative_to(root):
            path.unlink()
            with suppress(OSError):
                for parent in path.relative_to(root).parents[:-1]:
                    (root / parent).rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """SQLite's is the standard library's one portable file lock. It ends with its process."""
    try:
        lock = sqlite3.connect(folder / _LOCK, timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise InputError(f"{folder}: cannot be written: {error}") from None
    with closing(lock):
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            is_busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            why = "another run is using it; wait, or choose another folder" if is_busy else error
            raise InputError(f"{folder}: cannot be locked: {why}") from None
        try:
            yield
        finally:
            shutil.rmtree(folder / _DRAFT, ignore_errors=True)


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose files move into the locked `folder` once all are written."""
    draft = folder / _DRAFT
    with _writing(folder):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        # Folders come first, since making one takes space and moving a file does not.
        for path in sorted(draft.rglob("*"), key=Path.is_file):
            target = folder / path.relative_to(draft)
            if path.is_dir():
                target.mkdir(parents=True, exist_ok=True)
            else:
                path.replace(target)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kept = any((folder / _JOBS).glob("*.npz"))
        advice = "; finished jobs are kept, so put that right and run again" if kept else ""
        why = error.strerror or error
        raise RunStopped(f"{folder}: cannot be written: {why}{advice}") from None
