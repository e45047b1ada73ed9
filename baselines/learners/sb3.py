"""What the learners that are built on Stable-Baselines3 share."""

from stable_baselines3.common.base_class import BaseAlgorithm

_REPORTED = {"train/loss": "loss", "train/entropy_loss": "entropy_loss", "rollout/exploration_rate": "epsilon"}


def logged_by(model: BaseAlgorithm) -> dict[str, float]:
    """Return the values of a model's last update that a run reports."""
    logged = model.logger.name_to_value
    return {name: float(logged[key]) for key, name in _REPORTED.items() if key in logged}
