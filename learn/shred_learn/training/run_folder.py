"""The files of one run. Importable without torch, so that the window can follow a run."""

import json
import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import structs

from shred_learn.policy.card import RUN_POLICY
from shred_learn.policy.migration import from_version_1
from shred_learn.training.config import TrainConfig, from_tree, to_tree
from shred_sim.engine.observations.layout import pinned
from shred_sim.errors import InputError
from shred_sim.files import write_whole, writing

VERSION = 2
_CHECKPOINT = re.compile(r"step-([0-9]+)\.safetensors")
_NOT_PRACTISED_IN_VERSION_1 = {"episode_spread": 1} | dict.fromkeys(
    ("wide_share", "bound_share", "stream_share", "hidden_route_share", "occlusion_share", "scripted"), 0
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy, self.config = path / RUN_POLICY, path / "config.yaml"
        self.metrics, self.state = path / "metrics.jsonl", path / "resume.pt"
        self.lock, self.stop_request = path / ".lock", path / "STOP"

    def files(self) -> list[Path]:
        """Those of the run's own files that exist."""
        own = [self.policy, self.config, self.metrics, self.state, *self.path.glob("events.out.tfevents.*")]
        return [path for path in (*own, *self.checkpoints().values()) if path.exists()]

    def checkpoint(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"step-{steps:012d}.safetensors"

    def checkpoints(self) -> dict[int, Path]:
        """The policies that were kept, by the run's steps, the earliest first."""
        matches = ((_CHECKPOINT.fullmatch(path.name), path) for path in self.checkpoint(0).parent.glob("step-*"))
        return dict(sorted((int(match[1]), path) for match, path in matches if match))

    def read_config(self) -> TrainConfig:
        if not self.config.is_file():
            raise InputError(f"{self.path}: no run here (it has no config.yaml)")
        try:
            tree = yaml.safe_load(self.config.read_bytes())
            version = tree.pop("version", 1) if isinstance(tree, dict) else 1
            if version not in range(1, VERSION + 1):
                raise InputError(f"run version {version} is newer than this Shred Studio reads; upgrade it")
            config = from_tree(tree)
            if version == 1:
                practice = structs.replace(config.practice, **_NOT_PRACTISED_IN_VERSION_1)
                return structs.replace(config, sim=from_version_1(config.sim), practice=practice)
            return config
        except (yaml.YAMLError, InputError) as error:
            raise InputError(f"{self.config}: {' '.join(str(error).split())}") from None

    def write_config(self, config: TrainConfig) -> None:
        tree = {"version": VERSION} | to_tree(structs.replace(config, sim=pinned(config.sim)))
        write_whole(self.config, yaml.safe_dump(tree, sort_keys=False, default_flow_style=None).encode())

    def read_metrics(self) -> list[dict[str, Any]]:
        """Every whole line. One that a kill cut short, or that is still being written, has no line end."""
        text = self.metrics.read_text("utf-8") if self.metrics.exists() else ""
        try:
            return [json.loads(line) for line in text.split("\n")[:-1] if line.strip()]
        except ValueError as error:
            raise InputError(f"{self.metrics}: damaged ({error})") from None

    def append_metrics(self, line: dict[str, Any]) -> None:
        with writing(self.metrics), self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")

    def rewind(self, steps: int) -> None:
        """Drop the metrics and checkpoints that are later than the state being resumed."""
        for path in (path for at, path in self.checkpoints().items() if at > steps):
            path.unlink()
        kept = "".join(json.dumps(line) + "\n" for line in self.read_metrics() if line["steps"] <= steps)
        write_whole(self.metrics, kept.encode())
