"""What `shred-studio train` and `shred.train` ask for, and the settings that follow. Importable without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shred_learn.policy.card import NetworkSettings, same_class
from shred_learn.training.config import TrainConfig, fine_tuning, from_tree, init_source, preset, to_tree, with_settings
from shred_sim.errors import InputError
from shred_sim.scenario.scene_keys import absolute

_FREE_ON_RESUME = ("steps", "minutes", "save_every_s", "precision", "checkpoint_every", "held_out")


@dataclass(frozen=True)
class Request:
    """What is left out is the preset's, or on resuming the run's own."""

    output: Path
    sources: Sequence[str] = ()
    preset: str | None = None
    steps: float | None = None
    minutes: float | None = None
    seed: int | None = None
    init: str | None = None
    resume: bool = False
    overwrite: bool = False
    settings: Sequence[str] = ()  # KEY=VALUE
    network: Any = None  # a class or `module:Class`
    rewards: Sequence[tuple[Any, float]] = ()  # a function or `module:name`, and its weight
    checkpoint_every: float | None = None
    held_out: Sequence[str] = ()
    evaluate_every: float | None = None
    device: str = "auto"
    threads: int | None = None


def config_for(
    request: Request, stored: TrainConfig | None, network: str | None, rewards: Mapping[str, float]
) -> TrainConfig:
    """`stored` is that of the run that is resumed. `network` and `rewards` are the request's, by name."""
    preset_name, init = request.preset and request.preset.lower(), request.init
    config = stored or (fine_tuning(init, preset_name) if init else preset(preset_name or "laptop"))
    sources = tuple(map(absolute, request.sources))
    config = _with_given(
        config, preset=preset_name, sources=sources, seed=request.seed, init=init and init_source(init)
    )
    if request.steps is not None or request.minutes is not None:
        config = replace(config, steps=_whole(request.steps), minutes=request.minutes)
    scenes = tuple(map(absolute, request.held_out))
    held_out = _with_given(config.held_out, scenes=scenes, every=_whole(request.evaluate_every))
    config = _with_given(config, held_out=held_out, checkpoint_every=_whole(request.checkpoint_every))
    if network:
        config = _with_network(config, network, request.output if stored else init)
    config = with_settings(from_tree(to_tree(replace(config, rewards=dict(rewards)))), request.settings)
    _check_effects(config)
    if stored:
        _check_same_rewards(stored.rewards, config.rewards, request.output)
        _check_unchanged(to_tree(stored), to_tree(config), request.output)
    return config


def _with_given(settings: Any, **given: object) -> Any:
    return replace(settings, **{name: value for name, value in given.items() if value not in (None, ())})


def _whole(number: float | None) -> int | None:
    try:
        return None if number is None else round(number)
    except (ValueError, OverflowError):
        raise InputError(f"expected a number of steps, got {number}") from None


def _with_network(config: TrainConfig, network: str, weights_from: object) -> TrainConfig:
    if not weights_from:
        return replace(config, network=NetworkSettings(own=network))
    if not same_class(config.network.own or "", network):
        raise InputError(
            f"{weights_from} was trained with {config.network.own or 'the built-in network'}, not {network}"
        )
    return config


def _check_effects(config: TrainConfig) -> None:
    if config.network.own and config.network != NetworkSettings(own=config.network.own):
        raise InputError(
            f"the settings of `network` are the built-in one's, and have no effect on {config.network.own}"
        )
    if config.held_out.every and not config.held_out.scenes:
        raise InputError("--evaluate-every needs scenes to evaluate on; give them with --held-out")


def _check_same_rewards(stored: Mapping[str, float], wanted: Mapping[str, float], output: Path) -> None:
    def listed(weights: Mapping[str, float]) -> str:
        return ", ".join(f"{name} (weight {weight!r})" for name, weight in weights.items()) or "none"

    if stored != wanted:
        raise InputError(
            f"{output} was started with other reward terms of your own: {listed(stored)}, where now there are "
            f"{listed(wanted)}. Give the same with --reward, or start a new run in another folder, with --init"
        )


def _check_unchanged(stored: dict[str, Any], wanted: dict[str, Any], output: Path, prefix: str = "") -> None:
    for name, value in wanted.items():
        if prefix + name in _FREE_ON_RESUME:
            continue
        if isinstance(value, dict) and isinstance(stored.get(name), dict):
            _check_unchanged(stored[name], value, output, f"{prefix}{name}.")
        elif value != stored.get(name):
            raise InputError(
                f"{output} was started with {prefix}{name} = {stored.get(name)}; to change it, start a new run in "
                "another folder, with --init"
            )
