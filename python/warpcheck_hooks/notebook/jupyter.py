"""Jupyter's libraries come from the user's environment."""

from __future__ import annotations

import importlib.util
import shlex
import sys

KERNEL = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]


def what_is_missing() -> str | None:
    missing = [
        name for name in ("ipykernel", "jupyter_client") if not importlib.util.find_spec(name)
    ]
    return (
        f"notebooks need {' and '.join(missing)}, which {sys.executable} lacks; run "
        f"`{shlex.quote(sys.executable)} -m pip install ipykernel`, or activate another environment"
        if missing
        else None
    )
