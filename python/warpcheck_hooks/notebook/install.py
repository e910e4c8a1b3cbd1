"""Installs a Jupyter kernel that is this Python's, under warpcheck. The command runs it as

    python -m warpcheck_hooks.notebook.install COMMAND [OPTIONS] -- [ARGUMENTS]

No run is under way, so it cannot use the library.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from . import jupyter


def give_up(message: str) -> NoReturn:
    print(f"warpcheck: {message}.", file=sys.stderr)
    sys.exit(125)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        give_up(f"{message}. See warpcheck install-kernel --help")


def parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="warpcheck [OPTIONS] install-kernel",
        description="Installs a Jupyter kernel that is this Python under warpcheck, with OPTIONS.",
    )
    parser.add_argument("--name", default="warpcheck", help="by default warpcheck")
    parser.add_argument("--prefix", help="install it in this environment, and not for the user")
    parser.add_argument(
        "--sys-prefix", dest="prefix", action="store_const", const=sys.prefix, help="in this one"
    )
    parser.add_argument("--user", action="store_true", help="for the user, which is the default")
    return parser.parse_args(words)


def main(words: list[str]) -> None:
    command, chosen = words[: words.index("--")], parse(words[words.index("--") + 1 :])
    if missing := jupyter.what_is_missing():
        give_up(missing)
    from jupyter_client.kernelspec import KernelSpecManager

    title = f"Python ({chosen.name})"
    specification = {
        "argv": [*command, *jupyter.KERNEL],
        "display_name": title,
        "language": "python",
        "interrupt_mode": "message",  # a signal would end the whole check
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "kernel.json").write_text(json.dumps(specification, indent=1))
        try:
            place = KernelSpecManager().install_kernel_spec(
                folder, chosen.name, user=not chosen.prefix, prefix=chosen.prefix
            )
        except (OSError, ValueError) as error:
            give_up(f"cannot install the kernel: {error}")
    print(f'Installed in {place}. In Jupyter, choose the kernel "{title}".')


if __name__ == "__main__":
    main(sys.argv[1:])
