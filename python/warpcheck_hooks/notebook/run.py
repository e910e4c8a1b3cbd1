"""Runs a notebook's cells in a Jupyter kernel, and prints their output. The file is only read."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .. import library
from . import jupyter

POLL_SECONDS = 0.2
START_SECONDS = 600


class Cell(NamedTuple):
    number: int  # among all cells, from 1
    text: str
    tags: list[str]


def read_cells(path: Path) -> list[Cell]:
    try:
        book = json.loads(path.read_bytes())
        if book["nbformat"] < 4:
            library.refuse(
                f"{path.name} is in an old format; run `jupyter nbconvert --to notebook` on it"
            )
        language = book.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        if not language.lower().startswith("python"):
            library.refuse(f"{path.name} is a notebook in {language}, and only Python's can be run")
        cells = [
            Cell(number, "".join(cell["source"]), list(cell.get("metadata", {}).get("tags", [])))
            for number, cell in enumerate(book["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        library.refuse(f"{path.name} is not a Jupyter notebook ({type(error).__name__}: {error})")
    return [cell for cell in cells if cell.text.strip() and "skip-execution" not in cell.tags]


def show(kind: str, content: dict[str, Any]) -> None:
    stream = sys.stderr if kind == "error" or content.get("name") == "stderr" else sys.stdout
    if kind == "stream":
        text = content["text"].replace("\r\n", "\n")  # a ! command writes to a terminal
    elif kind == "error":
        text = "\n".join(content["traceback"]) + "\n"
    elif kind in ("execute_result", "display_data") and "text/plain" in content["data"]:
        text = content["data"]["text/plain"] + "\n"
    else:
        return
    stream.write(text if stream.isatty() else re.sub(r"\x1b\[[\d;]*[mK]", "", text))
    stream.flush()


class Kernel:
    def __init__(self, folder: Path) -> None:
        from jupyter_client.kernelspec import KernelSpec
        from jupyter_client.manager import KernelManager

        class Manager(KernelManager):
            """It starts this Python, whichever kernel the notebook names."""

            kernel_spec = KernelSpec(argv=[*jupyter.KERNEL, "--HistoryManager.enabled=False"])

        # A socket's path has a short limit, so the folder is named by a descriptor.
        private = f"/proc/{os.getpid()}/fd/{os.open(library.PRIVATE_FOLDER, os.O_PATH)}"
        self.manager: Any = Manager(
            transport="ipc",
            ip=f"{private}/kernel-{os.getpid()}",
            connection_file=str(library.PRIVATE_FOLDER / f"kernel-{os.getpid()}.json"),
            shutdown_wait_time=START_SECONDS,
        )
        self.manager.start_kernel(cwd=folder)
        self.client = self.manager.client()
        self.client.start_channels()
        self.has_refusal = False

    def messages(self, channel: Any, request: str) -> Iterator[dict[str, Any]]:
        """Those that answer the request, until the kernel is gone."""
        while True:
            try:
                message = channel.get_msg(timeout=POLL_SECONDS)
            except queue.Empty:
                if not self.manager.is_alive():
                    return
            else:
                if message["parent_header"].get("msg_id") == request:
                    yield message

    def execute(self, code: str, **options: Any) -> bool | None:
        """Whether it ran without an exception; None if the kernel has ended."""
        request = self.client.execute(code, allow_stdin=False, stop_on_error=False, **options)
        for message in self.messages(self.client.iopub_channel, request):
            content = message["content"]
            if content.get("execution_state") == "idle":
                break
            if verdict := content.get("metadata", {}).get("warpcheck"):  # the last report has it
                self.has_refusal |= verdict == "refused"
            else:
                show(message["msg_type"], content)
        replies = self.messages(self.client.shell_channel, request)
        return next((reply["content"]["status"] == "ok" for reply in replies), None)

    def name_next_cell(self, path: str) -> None:
        module = f"__import__('sys').modules['{__package__}.cells']"
        self.execute(
            "", silent=True, user_expressions={"": f"setattr({module}, 'next_path', {path!a})"}
        )

    def end_likewise(self, where: str) -> int:
        status: int = self.manager.provisioner.process.wait()
        if status < 0:
            with contextlib.suppress(OSError):
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        library.refuse(f"the notebook's kernel ended with status {status} in {where}")


def run(path: Path, cells: list[Cell], kernel: Kernel) -> int:
    try:
        kernel.client.wait_for_ready(START_SECONDS)
    except RuntimeError as error:
        library.refuse(f"the notebook's kernel did not start: {error}")
    for cell in cells:
        kernel.name_next_cell(f"{path}:cell {cell.number}")
        has_passed = kernel.execute(cell.text)
        if has_passed is None:
            return kernel.end_likewise(f"cell {cell.number}")
        # After a refusal, a cell may fail only for want of what the refused one was to make.
        if not (has_passed or kernel.has_refusal or "raises-exception" in cell.tags):
            rest = "" if cell is cells[-1] else ", so the cells after it were not run"
            print(f"warpcheck: cell {cell.number} raised an exception{rest}", file=sys.stderr)
            return 1
    return 0


def main(path: Path) -> int:
    if missing := jupyter.what_is_missing():
        library.refuse(missing)
    cells = read_cells(path)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    kernel = Kernel(path.parent)
    try:
        status = run(path, cells, kernel)
    except KeyboardInterrupt:
        kernel.manager.shutdown_kernel(now=True)
        return 128 + signal.SIGINT
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel()
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute()))
