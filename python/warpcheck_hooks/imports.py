"""Applies each hook right after its module has been imported. Until then nothing is loaded."""

import importlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# The module of a front end, and the hook's module and function.
HOOKS = {
    "numba.cuda": ("for_numba", "hook"),
    "numba_cuda_mlir.cuda": ("for_numba_mlir", "hook"),
    "cuda.bindings.cyruntime": ("for_cuda_python", "hook_runtime"),
    "cuda.bindings.nvrtc": ("for_cuda_python", "hook_nvrtc"),
    "cuda.bindings._v2.nvrtc": ("for_cuda_python", "hook_second_nvrtc"),
    "cuda.core": ("for_cuda_python", "hook_core"),
    "pycuda.driver": ("for_pycuda", "hook_driver"),
    "pycuda.compiler": ("for_pycuda", "hook_compiler"),
    "pycuda.gpuarray": ("for_pycuda", "hook_arrays"),
    "pycuda.elementwise": ("for_pycuda", "hook_elementwise"),
    "pycuda.reduction": ("for_pycuda", "hook_reduction"),
    "cupyx.jit._interface": ("for_cupy", "hook_jit"),
    "cupy": ("for_cupy", "hook"),
    "torch": ("for_torch", "hook"),
    "torch.utils.cpp_extension": ("for_torch", "hook_extensions"),
    "torch._inductor.runtime.benchmarking": ("for_torch", "hook_benchmarks"),
    "torch._inductor.compile_fx": ("for_torch", "hook_compiler"),
    "torch._inductor.runtime.triton_heuristics": ("for_torch", "hook_autotuner"),
    "triton": ("for_triton", "hook"),
    "triton.runtime.interpreter": ("for_triton", "hook_interpreter"),
    "IPython.core.interactiveshell": ("notebook.shell", "hook"),
    "numba.core.caching": ("notebook.cells", "hook_numba_cache"),
    "_pytest.config": ("for_pytest", "hook"),
}


def apply_hook(module: "ModuleType", imported_as: str) -> None:
    name, function = HOOKS[imported_as]
    hook = getattr(importlib.import_module(f"{__package__}.{name}"), function)
    try:
        hook(module)
    except (AttributeError, ImportError) as misfit:
        importlib.import_module(f"{__package__}.patching").refuse_version(imported_as, misfit)


class HookingLoader:
    def __init__(self, loader: "Any") -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        name = module.__name__  # cuda.core takes that of its build for one release of CUDA
        self.loader.exec_module(module)
        apply_hook(module, name)


class HookingFinder:
    def __init__(self) -> None:
        self.asking: set[str] = set()  # other finders ask the whole list too

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in HOOKS or name in self.asking:
            return None
        self.asking.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path)
            spec: Any = next(filter(None, specs), None)
        finally:
            self.asking.discard(name)
        if spec and spec.loader:
            spec.loader = HookingLoader(spec.loader)
        return spec  # type: ignore[no-any-return]


def watch() -> None:
    sys.meta_path.insert(0, HookingFinder())
