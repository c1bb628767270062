"""The one place that imports and starts Taichi. Keep the simulator on the thread that first calls `start`."""

import atexit
import contextlib
import ctypes
import io
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass

from shred_sim.engine.tracing import frames_read_quickly, trace_quickly
from shred_sim.errors import InputError
from shred_sim.garbage import collected_later
from shred_sim.processes import available_cores

os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "False"
os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # otherwise ti.init reports to its vendor
os.environ["TI_ENABLE_PYBUF"] = "0"  # it would announce itself in notebooks, and kernels print nothing
os.environ.pop("TI_ARCH", None)

with collected_later():
    with frames_read_quickly():
        import taichi as ti
    import torch

trace_quickly(ti)
atexit.register(ti.reset)  # which saves the compiled kernels; else that waits for the collector of cycles

__all__ = ["Backend", "available_cores", "start", "ti"]


@dataclass(frozen=True)
class Backend:
    name: str  # cpu, cuda or vulkan
    threads: int
    note: str = ""  # why `auto` chose the CPU
    passed_over_gpu: bool = False  # it did so although PyTorch finds a card

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if self.name == "cuda" else "cpu")


_running: Backend | None = None


def start(
    device: str | None = None, threads: int | None = None, is_small: Callable[[], bool] = lambda: False
) -> Backend:
    """Start Taichi, or return the running back end if it suits. All state is in tensors, so a restart loses nothing.

    Where there is a card, `auto` asks `is_small` whether the CPU would finish the process's job first.
    """
    global _running
    if _running and device in (None, "auto", _running.name) and threads in (None, _running.threads):
        return _running
    threads = threads or 1  # more only pay for thousands of agents, and each count compiles the kernels anew
    torch.set_num_threads(threads)
    _keep_freed_memory()
    name, note = device or "auto", ""
    if name == "auto" and has_card() and is_small():
        name, note = "cpu", "so small a job ends sooner there; --device cuda takes the card all the same"
    if name in ("auto", "cuda"):
        note = _try_cuda()
        if note and name == "cuda":
            raise InputError(f"cannot use CUDA: {note}")
        name = "cpu" if note else "cuda"
    if name != "cuda":
        _init(ti.vulkan if name == "vulkan" else ti.cpu, cpu_max_num_threads=threads)
    _running = Backend(name, threads, note, bool(note) and has_card())
    return _running


def has_card() -> bool:
    return torch.cuda.is_available()


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel and faults it in again, which costs a tenth of training time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)


def _try_cuda() -> str:
    """Start on CUDA, or say why not."""
    if not torch.backends.cuda.is_built():
        return "this build of PyTorch has no CUDA support"
    if not has_card():
        return "PyTorch finds no CUDA device"
    try:
        torch.cuda.init()
        _init(ti.cuda)
    except RuntimeError as error:
        return _missing_driver_link() or f"Taichi cannot start on it, perhaps for an old driver ({_gist(error)})"
    return ""


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _missing_driver_link() -> str:
    """Many containers have the driver under its versioned name alone."""
    if platform.system() != "Linux" or _loads("libcuda.so") or not _loads("libcuda.so.1"):
        return ""
    return (
        "Taichi loads libcuda.so, and there is only libcuda.so.1; make a link of the first name to the second "
        "(ldconfig -p shows where it is) in a folder on LD_LIBRARY_PATH"
    )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _init(arch: object, **options: int) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        ti.init(
            arch,
            enable_fallback=False,
            log_level="error",
            make_cpu_multithreading_loop=False,  # with it, a loop over 512 worlds or fewer runs on one thread
            cfg_optimization=False,  # these two take nine tenths of the time to compile, and LLVM does their work
            advanced_optimization=False,
            **options,
        )
