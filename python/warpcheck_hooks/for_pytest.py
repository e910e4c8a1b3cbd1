"""pytest: every run gets the plugin, so that nothing need be installed in its environment."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from .patching import wrap


def hook(config: Any) -> None:
    @wrap(config.PytestPluginManager, "__init__")
    def _(original: Callable[..., None], manager: Any, *args: Any, **kwargs: Any) -> None:
        original(manager, *args, **kwargs)
        # Only now, since it imports pytest, which was still being imported when the hook ran.
        plugin = importlib.import_module(f"{__package__}.pytest_plugin")
        manager.register(plugin.Plugin(), "warpcheck")
