"""MDPs and logs from CSV files, and their solutions back to CSV."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

import numpy as np
from jaxtyping import Bool, Int

from linklearn.core.errors import InputError, blamed_on
from linklearn.io.tables import Table, read_table, write_table
from linklearn.rl.mdp import Mdp
from linklearn.rl.solvers import Solution

if TYPE_CHECKING:
    from linklearn.rl.logs import Log

_ALIASES = {"done": "terminal", "terminated": "terminal", "prob": "probability"}
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})([.,]0{1,2})?")


@dataclass(frozen=True)
class TransitionFile:
    """The rows of a file, with states and actions numbered.

    Attributes:
        ends: Next states that have no rows of their own. A move to one counts as terminal.
    """

    table: Table
    states: Int[np.ndarray, " row"]
    actions: Int[np.ndarray, " row"]
    next_states: Int[np.ndarray, " row"]
    terminal: Bool[np.ndarray, " row"]
    state_names: Sequence[Any]
    action_names: Sequence[Any]
    ends: Sequence[Any]

    @classmethod
    def read(cls, path: str | PathLike[str], *numeric: str) -> Self:
        table = read_table(
            Path(path), ["state", "action", "next_state", *numeric], ["terminal"], _ALIASES
        )
        state_names, states = _number(table, "state")
        action_names, actions = _number(table, "action")
        terminal, cells = table.flags("terminal"), table.columns["next_state"]
        numbers = {name: number for number, name in enumerate(state_names)}
        known = {cell: numbers.get(_name(cell), -1) for cell in set(cells)}
        next_states = np.array([known[cell] for cell in cells])
        strays = {cells[row]: row for row in np.flatnonzero((next_states < 0) & ~terminal)[::-1]}
        if "" in strays:
            where = table.locate("next_state", strays[""])
            raise InputError(f"{where}: may be empty only where terminal is true")
        _refuse_near_twins(table, "next_state", strays, state_names if strays else [])
        ends = _ordered(map(_name, sorted(strays, key=strays.__getitem__)))
        terminal |= next_states < 0
        next_states = next_states.clip(0)
        return cls(table, states, actions, next_states, terminal, state_names, action_names, ends)

    @classmethod
    def of_mdp(cls, path: str | PathLike[str]) -> Self:
        return cls.read(path, "probability", "reward")

    @classmethod
    def of_log(cls, path: str | PathLike[str]) -> Self:
        return cls.read(path, "reward")

    def mdp(self) -> Mdp:
        probabilities, rewards = self.table.numbers("probability"), self.table.numbers("reward")
        with blamed_on(self.table.path):
            return Mdp.from_transitions(
                *(self.states, self.actions, self.next_states, probabilities, rewards),
                self.terminal,
                state_names=self.state_names,
                action_names=self.action_names,
            )

    def log(self) -> "Log":
        from linklearn.rl.logs import Log  # it brings pydantic, which solving does without

        columns = self.states, self.actions, self.table.numbers("reward"), self.next_states
        return Log(*columns, self.terminal, self.state_names, self.action_names)


def read_mdp(path: str | PathLike[str]) -> Mdp:
    """From the columns state, action, next_state, probability, reward and, optionally, terminal."""
    return TransitionFile.of_mdp(path).mdp()


def read_log(path: str | PathLike[str]) -> "Log":
    """From the columns state, action, reward, next_state and, optionally, terminal."""
    return TransitionFile.of_log(path).log()


def write_q(solution: Solution, path: Path, *, overwrite: bool = False) -> None:
    """One row for each allowed pair."""
    rows = _named(solution, np.arange(len(solution.pair_values)))
    write_table(path, ["state", "action", "q"], rows, replace=overwrite)


def write_policy(solution: Solution, path: Path, *, overwrite: bool = False) -> None:
    """One row for each state."""
    rows = _named(solution, solution.pairs)
    write_table(path, ["state", "action", "value"], rows, replace=overwrite)


def _named(solution: Solution, pairs: np.ndarray) -> Iterable[tuple[Any, Any, float]]:
    mdp = solution.mdp
    return zip(
        map(mdp.state_names.__getitem__, mdp.states[pairs].tolist()),
        map(mdp.action_names.__getitem__, mdp.actions[pairs].tolist()),
        solution.pair_values[pairs].tolist(),
        strict=True,
    )


def _name(cell: str) -> int | str:
    """3 and 3.0 are one name, since pandas writes a column with gaps as decimals. 007 is text."""
    match = _WHOLE_NUMBER.fullmatch(cell)
    return int(match[1]) if match and str(int(match[1])) == match[1] else cell


def _ordered(names: Iterable[Any]) -> Sequence[Any]:
    """Numbers in ascending order, and texts in the file's."""
    distinct = list(dict.fromkeys(names))
    if not distinct or any(isinstance(name, str) for name in distinct):
        return distinct
    span = range(min(distinct), max(distinct) + 1)
    return span if len(span) == len(distinct) else sorted(distinct)


def _number(table: Table, column: str) -> tuple[Sequence[Any], np.ndarray]:
    cells = table.names(column)
    names = {cell: _name(cell) for cell in dict.fromkeys(cells)}
    _refuse_near_twins(table, column, names, [])
    ordered = _ordered(names.values())
    numbers = {name: number for number, name in enumerate(ordered)}
    return ordered, np.array([numbers[names[cell]] for cell in cells])


def _refuse_near_twins(
    table: Table, column: str, cells: Iterable[str], known: Iterable[Any]
) -> None:
    """A slip in letter case would pass for another state or action, or for an end."""
    spellings: dict[str, str] = {}
    for cell in (*map(str, known), *cells):
        if (first := spellings.setdefault(normalize("NFKC", cell).casefold(), cell)) != cell:
            where = table.locate(column, table.columns[column].index(cell))
            raise InputError(
                f"{where}: {cell!r} differs from {first!r} in letter case or form alone; spell "
                "them alike, or give one another name"
            )
