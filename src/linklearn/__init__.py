"""Does a learned method beat the best classical one on your wireless link?"""

from typing import TYPE_CHECKING, Any

from linklearn.core.errors import InputError

if TYPE_CHECKING:
    from linklearn.api import export, load, run

__all__ = ["InputError", "export", "load", "run"]


def __getattr__(name: str) -> Any:
    # The command line imports this package, and must not wait for pandas to print its help.
    if name in __all__:
        from linklearn import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
