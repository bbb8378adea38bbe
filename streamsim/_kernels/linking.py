"""How a kernel is compiled when another kernel calls it.

Numba optimises each function, wraps it for Python and turns it into machine code, and then does all
that again within each of its callers. Here a callee is only made ready to be linked into them.
"""

from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler, registry, types


class _Optimised(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A callee that is optimised by itself, and has no machine code of its own."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM emits nothing for these.
        super()._finalize_final_module()


class _Unoptimised(_Optimised):
    """A callee that is optimised only within its callers."""

    def _optimize_final_module(self) -> None:
        pass


class _CalleeCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Where sums may be reordered, the order must not depend on the caller.
        library = _Optimised if self.state.flags.fastmath else _Unoptimised
        self.state.library = library(self.state.targetctx.codegen(), "callee")


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A compiled function. Python calls it, and other kernels call its twin for linking."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options)
        self._callee = registry.CPUDispatcher(
            function,
            targetoptions=options | {"no_cpython_wrapper": True},
            pipeline_class=_CalleeCompiler,
        )

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)
