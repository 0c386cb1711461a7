"""This machine's processor, and object code for it."""

from __future__ import annotations

import functools
import os
import threading
from dataclasses import dataclass

import llvmlite
import llvmlite.binding as llvm

_LOCK = threading.Lock()


@dataclass(frozen=True)
class Processor:
    """A processor, as LLVM names it: its target triple, its model and its features."""

    triple: str
    name: str
    features: str

    @property
    def lanes(self) -> int:
        """The floats in the widest vector: 8 with AVX-512, 4 with AVX, 2 with SSE2 or NEON."""
        features = self.features.split(",")
        if "+avx512f" in features:
            return 8
        return 4 if "+avx" in features else 2

    @property
    def identity(self) -> str:
        """All that object code depends on besides its source."""
        return f"{self} llvmlite {llvmlite.__version__} LLVM {llvm.llvm_version_info}"

    def machine(self) -> llvm.TargetMachine:
        """Return LLVM's code generator for this processor."""
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.name, self.features, opt=2, jit=True)


@functools.cache
def processor() -> Processor:
    """Return the processor that this process runs on."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def cores() -> int:
    """Return how many threads this process may run at once."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def assemble(source: str, target: Processor) -> bytes:
    """Return the object code for an LLVM module.

    The emitter has already merged, hoisted and fused, so LLVM's optimiser is skipped and
    only its code generator runs.
    """
    with _LOCK:
        machine = target.machine()
        module = llvm.parse_assembly(source)
        module.triple = target.triple
        module.data_layout = str(machine.target_data)
        module.verify()
        return machine.emit_object(module)


def link(code: bytes, target: Processor) -> tuple[int, object]:
    """Load object code. Return the kernel's address, and the object that keeps it in memory."""
    with _LOCK:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine.get_function_address("kernel"), engine
