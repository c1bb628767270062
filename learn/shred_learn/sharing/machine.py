"""How many processes this machine has cores and memory for, within the limits of a container or a cluster's job."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from shred_sim.processes import available_cores

_LEAST_PROCESS_BYTES = 2**30  # 0.5 GB when idle, and as much for its rollouts
_WATCH_S = 0.1
_CONTROL_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    shares: list[float] = [available_cores()]
    for group in _control_groups("cpu"):
        numbers = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        shares += [numbers[0] / numbers[1]] if len(numbers) == 2 else []
    return math.ceil(min(shares))


def idle_cores() -> int:
    """Of the usable ones, just now, and at least one."""
    idle = sum(100 - busy for busy in psutil.cpu_percent(_WATCH_S, percpu=True)) / 100
    return max(1, min(usable_cores(), round(idle)))


def room_for_processes() -> int:
    """How many more fit, if each grows as large as this one. Room for one more is left for this one to grow."""
    free, own = [psutil.virtual_memory().available], psutil.Process()
    limits = [n for group in _control_groups("memory") for n in _numbers(group, "memory.max", "memory.limit_in_bytes")]
    used = 0
    for process in [own, *own.children()]:
        with suppress(psutil.Error):  # it has just ended
            used += process.memory_info().rss
    free += [limit - used for limit in limits]
    return int(min(free) // max(_LEAST_PROCESS_BYTES, own.memory_info().rss)) - 1


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of Linux's control groups, of either version, whose limits bind this process."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_CONTROL_GROUPS / controllers / group for group in (own, *own.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """In those of the files that are there. No limit is spelled `max` or -1."""
    words: list[str] = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdecimal()]
