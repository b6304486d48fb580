import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Tests keep out of the user's own cache of compiled code.
os.environ["XDG_CACHE_HOME"] = str(Path(tempfile.gettempdir(), "linklearn-tests"))

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference values and public data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no folder of public data beside the checkout")
    return folder


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit status, output and errors."""
    from linklearn.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return (stop.value.code, *capsys.readouterr())

    return run
