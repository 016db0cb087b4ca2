"""Importing a suite's Python, from its folder or from the source that a plan froze."""

import importlib.abc
import importlib.util
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.versions import Versions, using

_IMPORTING = threading.RLock()
_MARK = "<suite>/"


class ExitError(Exception):
    """Stands for a SystemExit or its like in a suite's code, which must not end Benchlock."""


class SuiteCode(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Modules that import one another by plain name, and that no other suite can see."""

    def __init__(
        self, source: Mapping[str, str], checks: Versions, folder: Path | None = None
    ) -> None:
        """Only code that runs from its `folder` has a `__file__`, and can reach data beside it."""
        self._source = source
        self._checks = checks
        self._folder = folder
        self._modules: dict[str, ModuleType] = {}

    def used_with(self, reference: str) -> dict[str, str]:
        """The source of the files imported so far, this function's too. No others are frozen."""
        self.function(reference)
        return {f"{name}.py": self._source[f"{name}.py"] for name in sorted(self._modules)}

    def function(self, reference: str) -> Callable[..., Any]:
        file, _, name = reference.partition(":")
        if file not in self._source or not name:
            raise BenchlockError(f"{reference} is not `FILE.py:FUNCTION` beside suite.yaml")
        function = getattr(self._import(file.removesuffix(".py")), name, None)
        if not callable(function):
            raise BenchlockError(f"{file} has no function {name}")
        return partial(self.call, function)

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """With the plan's versions of `benchlock.checks`."""
        try:
            with using(self._checks):
                return function(*args, **kwargs)
        except Exception:
            raise
        except BaseException as error:
            raise ExitError from error

    def _import(self, name: str) -> ModuleType:
        names = [file.removesuffix(".py") for file in self._source]
        with _IMPORTING:
            shadowed = {each: sys.modules.pop(each) for each in names if each in sys.modules}
            sys.modules.update(self._modules)
            sys.meta_path.insert(0, self)
            try:
                module: ModuleType = self.call(importlib.import_module, name)
                return module
            except Exception as error:
                raise BenchlockError(f"{name}.py cannot be imported: {describe(error)}") from None
            finally:
                sys.meta_path.remove(self)
                self._modules = {
                    each: sys.modules.pop(each) for each in names if each in sys.modules
                }
                sys.modules.update(shadowed)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if f"{name}.py" in self._source else None

    def exec_module(self, module: ModuleType) -> None:
        file = f"{module.__name__}.py"
        if self._folder:
            module.__file__ = str(self._folder / file)
        exec(compile(self._source[file], _MARK + file, "exec"), module.__dict__)


def describe(error: BaseException) -> str:
    """An error from a suite's code, with the line that raised it."""
    if isinstance(error, ExitError) and error.__cause__:
        error = error.__cause__
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(_MARK)]
    place = f" at {own[-1].filename.removeprefix(_MARK)} line {own[-1].lineno}" if own else ""
    return f"{type(error).__name__}{place}: {' '.join(str(error).split())[:300]}"
