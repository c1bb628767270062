"""How many agents a rank steps at once, which sets how many updates a budget makes. Importable without torch."""

from shred_learn.training.config import DEFAULT_MINUTES, TrainConfig

# The most policy rows that a rank gains from stepping at once, by device and observation.
_MOST_ROWS = {
    "cpu": {"laptop": 1536, "paper": 128, "paper-small": 1536},
    "cuda": {"laptop": 65536, "paper": 4096, "paper-small": 65536},
}
_TUNED_RANKS = 2  # the presets were tuned on this many CPU ranks
_PLENTY_OF_UPDATES = 3000  # updates grow only for a budget that makes this many all the same
ASSUMED_CARD_STEPS_PER_S = 5e6  # to size a budget in minutes; about what an H100 makes


def rows_per_rank(config: TrainConfig, device: str, ranks: int) -> int:
    """What is learned depends on the number of updates, so more hardware must not simply make them larger."""
    most, steps = _MOST_ROWS[device][config.sim.observation], config.steps
    if steps is None and device == "cpu":  # in the same time, each rank makes as many updates as one alone
        return most
    steps = steps or round(60 * (config.minutes or DEFAULT_MINUTES) * ASSUMED_CARD_STEPS_PER_S * ranks)
    tuned = _TUNED_RANKS * _MOST_ROWS["cpu"][config.sim.observation]
    in_all = max(tuned, steps // (_PLENTY_OF_UPDATES * config.ppo.segment_steps))
    return max(1, min(most, in_all // ranks))
