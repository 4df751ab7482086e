"""Notebooks that were handed out for Otter or OK call it. Here those calls do nothing."""

import sys
from types import ModuleType
from typing import Any


class _Idle(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self

    def _ipython_display_(self) -> None:
        """It shows nothing."""


def idle_otter() -> None:
    sys.modules["otter"] = _Idle("otter")
    sys.modules["client.api.notebook"] = _Idle("client.api.notebook")  # OK's
