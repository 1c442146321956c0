"""Keeping a module importable under the name that an earlier release gave it."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


def keep_importable(package: str, **moved: str) -> None:
    """Each keyword is a former module of the package, and its value the module that holds its names now."""
    sys.meta_path.append(_MovedModules({f"{package}.{old}": new for old, new in moved.items()}))


class _MovedModules(MetaPathFinder, Loader):
    def __init__(self, moved: Mapping[str, str]) -> None:
        self._moved = moved

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._moved else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._moved[module.__name__])
