"""`eval drive` on one core, on all, and under torchrun: `python benchmarks/sharing.py [CORES] [STARTS]`.

Wall time means something only on an otherwise idle machine. CPU time counts every process, and shows what sharing adds.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from shred_learn.sharing.machine import usable_cores

_LOOK_EVERY_S = 0.1


def timed(command: list[str]) -> tuple[float, list[float], bytes]:
    """Its wall time, the CPU time of each of its processes, and its output."""
    with tempfile.TemporaryFile() as output:
        began, cpu_s = time.perf_counter(), {}
        run = psutil.Popen([sys.executable, *command], stdout=output, stderr=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):  # one has just ended
                for process in [run, *run.children(recursive=True)]:
                    cpu_s[process.pid] = sum(process.cpu_times()[:2])
            time.sleep(_LOOK_EVERY_S)
        if run.returncode:
            raise SystemExit(f"failed: python {' '.join(command)}")
        output.seek(0)
        return time.perf_counter() - began, list(cpu_s.values()), output.read()


def main() -> None:
    cores = int(sys.argv[1]) if sys.argv[1:] else usable_cores()
    drive = ["-m", "shred_studio", "eval", "drive", "--device=cpu", "--json"]
    torchrun = ["-m", "torch.distributed.run", f"--nproc-per-node={cores}", "--master-addr=127.0.0.1"]
    short, long = (
        [*drive, "--starts=2", "--seconds=2"],
        [*drive, f"--starts={sys.argv[2] if sys.argv[2:] else 16 * cores}"],
    )
    timed([*short, "--threads=1"])  # so that the kernels are compiled
    print("| Job | How | Wall, s | CPU, s | Busiest process, CPU s | Same output |\n|---|---|---|---|---|---|")
    for name, job in (("short", short), ("long", long)):
        ways = {"1 core": [*job, "--threads=1"], f"{cores} cores": [*job, f"--threads={cores}"]}
        first = None
        for how, command in (ways | ({f"{cores} ranks": [*torchrun, *job]} if job is long else {})).items():
            wall_s, cpu_s, output = timed(command)
            first = first or output
            figures = " | ".join(f"{seconds:.1f}" for seconds in (wall_s, sum(cpu_s), max(cpu_s)))
            print(f"| {name} | {how} | {figures} | {output == first} |", flush=True)


if __name__ == "__main__":
    main()
