"""The classic neural networks, each an explicit block diagram, and estimators that feed them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbd.models.estimators import *  # noqa: F403
    from cbd.models.saving.estimators import save as save


def __getattr__(name: str) -> Any:
    """Load the estimators on first use: scikit-learn is slow to import, and diagrams need none."""
    if name[0].isupper() or name == "__all__":
        return getattr(import_module("cbd.models.estimators"), name)
    if name == "save":
        return import_module("cbd.models.saving.estimators").save
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
