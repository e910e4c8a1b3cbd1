"""Python imports this as it starts, because the warpcheck command puts its folder on PYTHONPATH.

It sets up the hooks, and then steps aside for any sitecustomize that the environment has.
"""

import importlib.util
import os.path
import sys

from warpcheck_hooks import imports

imports.watch()

_here = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow the start of every Python)
sys.path[:] = [folder for folder in sys.path if folder != _here]
_ours = sys.modules.pop(__name__)
if importlib.util.find_spec(__name__):
    importlib.import_module(__name__)
else:
    sys.modules[__name__] = _ours
