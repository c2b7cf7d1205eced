import json
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(params=["python", "native"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def shared():
    """Third-party data, which is not part of the project. Tests that need it are skipped."""
    if not SHARED.is_dir():
        pytest.skip("no ../shared/data beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def textbook(shared):
    return {
        case["id"]: case for case in json.loads((shared / "textbook.json").read_text())["cases"]
    }
