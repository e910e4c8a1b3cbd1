"""Runs forms of instructions through the driver: on a GPU to record them, or under warpcheck.

A form is PTX in which `<kind` stands for an operand of operands.py, `&kind` for the address of its
table and `>kind` for a result. %cell and %shared_cell are 16 bytes of the thread's own, and %tile
is 2 KiB of its warp's, of which %in_tile is its own part.

    harness.py FORMS.txt RESULTS.npy [TARGET]
"""

import ctypes
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from operands import ROWS, table

PLACEHOLDER = re.compile(r"([<>&])(\w+)")
FORMS_IN_MODULE = 64
RECORDED_TARGET = "sm_90a"
HEAD = """.version 8.8
.target TARGET
.address_size 64
.visible .entry run(.param .b64 operands, .param .b64 results, .param .b64 scratch) {
.shared .align 16 .b8 cells[8192];
.reg .b64 %tables, %operands, %results, %cell, %tile, %in_tile, %wide;
.reg .b32 %thread, %shared_cell, %word, %half_mask; .reg .pred %predicate;
mov.u32 %thread, %tid.x;
ld.param.b64 %tables, [operands]; mad.wide.u32 %operands, %thread, 8, %tables;
ld.param.b64 %results, [results]; mad.wide.u32 %results, %thread, 8, %results;
ld.param.b64 %tile, [scratch]; mad.wide.u32 %in_tile, %thread, 64, %tile;
shr.u32 %word, %thread, 5; mad.wide.u32 %tile, %word, 2048, %tile; mov.b64 %cell, %in_tile;
mov.u32 %shared_cell, cells; mad.lo.u32 %shared_cell, %thread, 16, %shared_cell;
and.b32 %word, %thread, 16; shl.b32 %half_mask, 0xffff, %word;
"""


def bits_of(kind: str) -> int:
    if kind.endswith("x2") or kind.startswith("small_"):
        return 64 if kind == "small_f64" else 32
    return {"i8": 16, "i16": 16, "f16": 16, "bf16": 16, "i64": 64, "f64": 64}.get(kind, 32)


def result_kinds(form: str) -> list[str]:
    return [kind for mark, kind in PLACEHOLDER.findall(form) if mark == ">"]


class Module:
    """One kernel, with a line for each form."""

    def __init__(self, forms: list[str], target: str = RECORDED_TARGET):
        self.kinds = sorted(
            {kind for form in forms for mark, kind in PLACEHOLDER.findall(form) if mark != ">"}
        )
        self.results = 0
        self.text = HEAD.replace("TARGET", target) + "".join(map(self.line, forms)) + "ret;\n}\n"

    def line(self, form: str) -> str:
        before, after, uses = [], [], Counter()

        def fill(match: re.Match) -> str:
            mark, kind = match.groups()
            name, width = f"%x{len(before)}", 64 if mark == "&" else bits_of(kind)
            before.append(f".reg .{'pred' if kind == 'p' else f'b{width}'} {name};")
            if mark == ">":
                widen = (
                    f"selp.u64 %wide, 1, 0, {name}"
                    if kind == "p"
                    else f"cvt.u64.u{width} %wide, {name}"
                )
                after.append(f"{widen}; st.global.b64 [%results+{self.results * ROWS * 8}], %wide;")
                self.results += 1
                return name
            offset = self.kinds.index(kind) * table(kind).nbytes + uses[kind] * ROWS * 8
            uses[kind] += 1
            if mark == "&":
                before[-1] += f" add.u64 {name}, %tables, {offset};"
            elif kind == "p":
                before[-1] += (
                    f" ld.global.b32 %word, [%operands+{offset}]; setp.ne.b32 {name}, %word, 0;"
                )
            else:
                before[-1] += f" ld.global.b{width} {name}, [%operands+{offset}];"
            return name

        body = PLACEHOLDER.sub(fill, form)
        return f"{{ {' '.join(before)} {body}; {' '.join(after)} bar.warp.sync -1; }}\n"


class Driver:
    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        self.kernels: dict[str, ctypes.c_void_p] = {}
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))

    def call(self, name: str, *arguments):
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    def make(self, name: str, *arguments) -> ctypes.c_void_p:
        self.call(name, ctypes.byref(made := ctypes.c_void_p()), *arguments)
        return made

    def upload(self, array: np.ndarray) -> ctypes.c_void_p:
        memory = self.make("cuMemAlloc_v2", size := ctypes.c_size_t(array.nbytes))
        self.call("cuMemcpyHtoD_v2", memory, array.ctypes, size)
        return memory

    def kernel(self, text: str) -> ctypes.c_void_p:
        if text not in self.kernels:
            loaded = self.make("cuModuleLoadData", text.encode())
            self.kernels[text] = self.make("cuModuleGetFunction", loaded, b"run")
        return self.kernels[text]

    def launch(self, kernel, threads: int, *arrays: np.ndarray, more=lambda memory: []) -> None:
        """The kernel may change the arrays. `more` gives the addresses of further arguments."""
        memory = [self.upload(array) for array in arrays]
        addresses = [*map(ctypes.addressof, memory), *more(memory)]
        arguments = (ctypes.c_void_p * len(addresses))(*addresses)
        self.call("cuLaunchKernel", kernel, 1, 1, 1, threads, 1, 1, 0, None, arguments, None)
        for array, each in zip(arrays, memory, strict=True):
            self.call("cuMemcpyDtoH_v2", array.ctypes, each, ctypes.c_size_t(array.nbytes))
            self.call("cuMemFree_v2", each)

    def run(self, module: Module) -> np.ndarray:
        tables = np.stack([table(kind) for kind in module.kinds or ["bits"]])
        results, scratch = np.zeros((module.results, ROWS), np.uint64), np.zeros(ROWS * 64, "u1")
        self.launch(self.kernel(module.text), ROWS, tables, results, scratch)
        return results


def run(forms: list[str], target: str = RECORDED_TARGET) -> np.ndarray:
    """A row of the array for each result of each form."""
    driver, starts = Driver(), range(0, len(forms), FORMS_IN_MODULE)
    modules = (Module(forms[at : at + FORMS_IN_MODULE], target) for at in starts)
    return np.concatenate([driver.run(module) for module in modules])


if __name__ == "__main__":
    np.save(sys.argv[2], run(Path(sys.argv[1]).read_text().splitlines(), *sys.argv[3:]))
