"""Names that a module offers, but imports only when they are first used."""

from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_names(
    module: str, by_home: Mapping[str, str]
) -> tuple[Callable[[str], object], list[str]]:
    """A module's `__getattr__` and `__all__`, from the names to be found in each other module."""
    homes = {name: home for home, names in by_home.items() for name in names.split()}

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        value = getattr(import_module(homes[name]), name)
        setattr(import_module(module), name, value)
        return value

    return get, sorted(homes)
