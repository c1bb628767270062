"""Everything that decides a training run. Importable without torch."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import yaml

from shred_learn.policy.card import NetworkSettings, policy_path, read_card
from shred_sim.engine.settings import Share, SimSettings, TrainingRandomization
from shred_sim.errors import InputError, unknown
from shred_sim.files import asset

Count = Annotated[int, msgspec.Meta(ge=1)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1e3)]
Headcount = Annotated[int, msgspec.Meta(ge=0, le=1024)]
DEFAULT_MINUTES = 10.0
# A policy that already drives needs no easing in, and a high rate would undo what it knows.
_FINE_TUNING = ("ppo.learning_rate=5e-4", "ppo.first_penalty_scale=1", "ppo.entropy=0.004")


class PpoSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    segment_steps: Annotated[int, msgspec.Meta(ge=2, le=1024)] = 32
    epochs: Count = 2  # advantages are recomputed, with V-trace, before each
    minibatches: Count = 8  # in an epoch
    replay_share: Positive = 0.5  # segments drawn in an epoch, as a share of those collected
    learning_rate: Positive = 3e-3  # falls linearly to zero
    warm_up: Positive = 0.01  # the share of the run in which it first rises
    gamma: Share = 0.99
    gae_lambda: Share = 0.9
    clip: Positive = 0.2
    entropy: Weight = 0.01
    final_entropy: Weight = 0.002
    value_weight: Weight = 0.5
    max_grad_norm: Positive = 0.5
    priority_alpha: Share = 0.85
    priority_beta: Share = 0.85
    popart_decay: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.97
    first_penalty_scale: Share = 0.1  # crash, light and comfort penalties start at this share
    penalty_ramp: Share = 0.3  # and reach their full weight after this share of the run


class WorldSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    count: Annotated[int, msgspec.Meta(ge=0, le=65536)] = 0  # on each rank; 0 sizes it for the device
    traffic: tuple[Headcount, Headcount, Headcount] = (19, 9, 4)
    lifetime_steps: Count = 640  # a world then moves to another map
    focus_radius_m: tuple[Positive, Positive] = (
        45.0,
        150.0,
    )  # spawns keep within this of one place, which sets density
    pool: Count = 80  # scenes held in memory at once


class HeldOutSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    scenes: tuple[str, ...] = ()
    every: Count | None = None  # steps between tests; by default a tenth of the budget
    starts: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 8  # on each scene
    seconds: Annotated[float, msgspec.Meta(ge=0.1, le=3600)] = 20.0


class TrainConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    preset: str = "laptop"
    sources: tuple[str, ...] = ()  # none: the built-in training maps
    init: str | None = None
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    steps: Count | None = None
    minutes: Positive | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    save_every_s: Positive = 20.0
    checkpoint_every: Count | None = None  # steps between the policies that are kept
    rewards: dict[str, Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]] = {}  # the weights of the user's own terms
    held_out: HeldOutSettings = HeldOutSettings()
    sim: SimSettings = SimSettings()
    practice: TrainingRandomization = TrainingRandomization()
    worlds: WorldSettings = WorldSettings()
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = PpoSettings()

    def progress(self, steps: int, seconds: float) -> float:
        """The share of the budget spent; whichever of steps and minutes runs out first counts."""
        minutes = self.minutes or (None if self.steps else DEFAULT_MINUTES)
        return min(1.0, max(steps / self.steps if self.steps else 0.0, seconds / (60 * minutes) if minutes else 0.0))


def preset_names() -> list[str]:
    return sorted(path.stem for path in asset("presets").glob("*.yaml"))


def preset(name: str) -> TrainConfig:
    if name not in preset_names():
        raise InputError(unknown("preset", name, preset_names()))
    return from_tree(_preset_tree(name))


def _preset_tree(name: str) -> dict[str, Any]:
    """One that `extends` another lists only the settings in which it differs."""
    own = yaml.safe_load(asset("presets", f"{name}.yaml").read_bytes())
    base = _preset_tree(own.pop("extends")) if "extends" in own else {}
    return base | {key: base.get(key, {}) | value if isinstance(value, dict) else value for key, value in own.items()}


def fine_tuning(init: str, preset_name: str | None = None) -> TrainConfig:
    """The settings with which a policy file, a run folder's policy or 'bundled' is trained on.

    The preset is by default the one that its observation is named after.
    """
    card = read_card(policy_path(init))
    tuned = with_settings(preset(preset_name or card.sim.observation), _FINE_TUNING)
    if tuned.sim.observation != card.sim.observation:
        raise InputError(f"{init} was trained with the {card.preset} preset, not {preset_name}")
    return msgspec.structs.replace(tuned, init=init_source(init), sim=card.sim, network=card.network)


def init_source(init: str) -> str:
    return init if init == "bundled" else str(policy_path(init).absolute())


def to_tree(config: TrainConfig) -> dict[str, Any]:
    return dict(msgspec.json.decode(msgspec.json.encode(config)))


def from_tree(tree: object) -> TrainConfig:
    try:
        return msgspec.convert(tree, TrainConfig, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad training setting: {str(error).replace('$.', '')}") from None


def with_settings(config: TrainConfig, assignments: Sequence[str]) -> TrainConfig:
    """Apply KEY=VALUE pairs such as `ppo.learning_rate=1e-3`. A key's last part is enough where it is unique."""
    tree = to_tree(config)
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set needs KEY=VALUE, got '{assignment}'")
        try:
            value = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError):
            raise InputError(f"--set {key}: cannot read the value '{text}'") from None
        *parents, leaf = _full_key(tree, key.strip().lower()).split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        is_range = len(parents) == 3 and not isinstance(value, list)
        branch[leaf] = [value, value] if is_range else value
    return from_tree(tree)


def _full_key(tree: dict[str, Any], key: str) -> str:
    if key.removeprefix("sim.").startswith("ranges.") and key.removeprefix("sim.").count(".") == 2:
        return "sim." + key.removeprefix("sim.")
    keys = [f"{name}.{inner}" for name, group in tree.items() if isinstance(group, dict) for inner in group]
    keys += [name for name, value in tree.items() if not isinstance(value, dict)]
    matches = [full for full in keys if key in (full, full.split(".")[-1])]
    if len(matches) != 1:
        raise InputError(unknown("setting", key, keys))
    return matches[0]
