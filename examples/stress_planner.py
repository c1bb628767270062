"""Check a planner against the catalogue, sweep a cut-in for its boundary, and search that for failures to keep.

    python examples/stress_planner.py [FOLDER]

From this folder, `--policy stress_planner:follow_route` gives the same planner to every command.
"""

import sys
from pathlib import Path

import numpy as np

import shred_studio as shred

SCENARIOS = Path(__file__).resolve().parents[1] / "scenarios"


def follow_route(seen: dict[str, np.ndarray]) -> tuple[float, float]:
    """Pure pursuit that brakes for whatever is on the route now.

    It does not anticipate, and so it can be caught out.
    """
    speed, heading = seen["speed"][0], seen["heading"][0]
    dx, dy = seen["route"][2 + int(speed / 4)] - seen["position"]
    aside = dy * np.cos(heading) - dx * np.sin(heading)
    steering = np.arctan(2 * 0.6 * seen["length"][0] * aside / max(dx * dx + dy * dy, 1.0))
    others = seen["others_position"][seen["others_type"] > 0]
    blocked = (np.linalg.norm(seen["route"][1:, None] - others, axis=-1) < 1.8).any(axis=1)
    room = 2.0 * blocked.argmax() - 5.0 if blocked.any() else 100.0
    if seen["light"][0] == 1:  # red
        room = min(room, seen["stop_line_distance"][0] - 1.0)
    wanted = min(seen["speed_limit"][0], np.sqrt(4.0 * max(room, 0.0)), 1.5 / np.sqrt(abs(steering) / 3 + 1e-3))
    return float(np.clip(2.0 * (wanted - speed), -6.0, 1.5)), float(steering)


def main(folder: Path, rollouts: int = 16, budget: int = 100) -> None:
    report = shred.check(sorted(SCENARIOS.glob("*-style-*.yaml")), follow_route, rollouts)
    for verdict in report.scenarios:
        print("pass" if verdict.passed else "FAIL", verdict.name)

    cut_in = shred.load(SCENARIOS / "r157-style-cut-in.yaml")
    swept = shred.sweep(cut_in, {"gap_m": "0:40:5"}, follow_route, rollouts)
    shred.plot_sweep(swept, folder / "sweep.png")
    for point, failing in zip(swept.points, swept.means("failed"), strict=True):
        print(f"With a gap of {point['gap_m']:g} m, {failing:.0%} fail")

    found = shred.search(cut_in, follow_route, budget, parameters={"gap_m": (15, 60)})
    files = shred.save_failures(found, folder / "failures", overwrite=True)
    for failure, file in zip(found.failures, files, strict=True):
        print(f"{file}: the ego {failure}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs/stress"))
