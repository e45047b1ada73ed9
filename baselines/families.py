"""Which learners go with which environment."""

from baselines.network.algorithms import NETWORK
from baselines.pattern.algorithms import PATTERN
from baselines.runs.trainer import Family
from netcomm_env.core.options import look_up

FAMILIES = {"The networked game": NETWORK, "The pattern game": PATTERN}


def family_of(env: str) -> Family:
    """Return the family of an ID, or raise a ValueError that suggests the nearest ID."""
    return look_up("environment", env, {id: family for family in FAMILIES.values() for id in family.summaries})
