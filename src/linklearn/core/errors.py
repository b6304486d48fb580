"""The ways in which work ends early, and the wording that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the key, the rule and the value."""


class MethodSkipped(Exception):
    """A method does not apply to this problem. The message says why, and the study goes on."""


class MethodFailed(Exception):
    """A method gave nothing that can be scored, for instance because its training diverged."""


@contextmanager
def blamed_on(culprit: object, separator: str = ": ") -> Iterator[None]:
    """Puts the name of a file or key before the message of any bad input met inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}{separator}{error}" if culprit else str(error)) from None


def suggest(name: str, choices: Iterable[str]) -> str:
    """Points from a misspelt name to the nearest choice, or else lists the choices."""
    known = list(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"did you mean {by_lower_case[nearest[0]]!r}?"
    return f"the choices are {', '.join(known)}" if known else "there is nothing to choose here"
