"""The decorators that turn loops into machine code, and a clock that leaves compiling out."""

import threading
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba import extending
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from swarmseg.kernels.cache import KernelCache

# NumPy's error model does not test each divisor for zero, which would keep loops scalar.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_this_thread = threading.local()


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable) -> None:
        options = {"nopython": True, "nogil": True, **_OPTIONS}
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._cache = KernelCache(function)

    def compile(self, signature: Any) -> Any:
        before = clock()
        with global_compiler_lock, self._cache.one_at_a_time(signature):
            entry_point = super().compile(signature)
        _this_thread.paused = time.perf_counter() - before
        return entry_point

    def _compilation_chain_init_hook(self) -> None:
        """Do not search every installed package for numba extensions: kernels use none."""

    def __reduce__(self) -> Any:
        # By name, so that a worker loads the cached code and does not compile a copy.
        return self.py_func.__qualname__


class _Code(JITCodeLibrary):
    """numba optimises each function, and then all of them together. The latter is enough."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Part(_Code):
    """Code that only kernels call. Each optimises its own copy, so it needs no machine code."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(Compiler):
    library = _Code

    def compile_extra(self, func: Callable) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _PartCompiler(_Compiler):
    library = _Part


def kernel(function: Callable) -> Any:
    """Compile a module-level function at its first call, and keep the code for later processes.

    It runs without the GIL. Indices are not checked, and dividing by zero raises nothing.
    """
    return _Kernel(function)


def inline(function: Callable) -> Any:
    """A part of a kernel, which is compiled into each kernel that calls it."""
    return extending.register_jitable(forceinline=True, pipeline_class=_PartCompiler, **_OPTIONS)(
        function
    )


def intrinsic(definition: Callable) -> Any:
    """numba's decorator for hand-written instructions. Calls leave out the first argument."""
    return extending.intrinsic(definition)


def clock() -> float:
    """Seconds, on a clock that stands still while this thread compiles or loads a kernel."""
    return time.perf_counter() - getattr(_this_thread, "paused", 0.0)
