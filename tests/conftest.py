import signal
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(params=["interpreter", "python", "native"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def shared():
    """Third-party data, which is not part of the project. Tests that need it are skipped."""
    if not SHARED.is_dir():
        pytest.skip("no ../shared/data beside the checkout")
    return SHARED


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Run a script in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(script, *words, status=0):
        assert script.main([str(word) for word in words]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


@pytest.fixture(autouse=True)
def no_figure_left_open():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def ctrl_c_is_heard():
    """A process that was started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
