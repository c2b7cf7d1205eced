"""Imports that wait until they are used. A short command spends most of its time importing.

`from cbd.lazy import nx` is `import networkx as nx`, except that nothing is loaded before the first
`nx.something`. An annotation that names it must be in quotes.
"""

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Lazy", "hashlib", "html", "nx"]


class Lazy:
    """Stands for a "package.module" or a "package.module:function"."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def loaded(self) -> Any:
        path, _, function = self._name.partition(":")
        module = import_module(path)
        return getattr(module, function) if function else module

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # which tools such as abc and doctest try on every object
            raise AttributeError(attribute)
        return getattr(self.loaded, attribute)

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        return self.loaded(*arguments, **settings)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """In a class it is the function as a method, with its own signature and help."""
        return self.loaded.__get__(instance, owner)


if TYPE_CHECKING:
    import hashlib
    import html

    import networkx as nx
else:
    hashlib = Lazy("hashlib")
    html = Lazy("html")
    nx = Lazy("networkx")
