"""What the referential game's main numbers mean, and the values that frame them."""

import math

import numpy as np

from netcomm_env.core.meanings import Meaning
from netcomm_env.games.referential.options import ReferentialOptions


def meanings(game: ReferentialOptions) -> dict[str, Meaning]:
    """Return the meanings of a run's main numbers."""
    is_choice = game.task == "choose"
    chance = 1 / (game.n_candidates if is_choice else math.prod(game.table.n_values))
    noiseless: float | None = _best_success(game, _n_messages(game))
    blind: float | None = _best_success(game, 1)
    if game.object_weights is not None or game.allowed or game.view_noise:  # Those formulas take all objects alike.
        noiseless, blind = 1.0 if noiseless == 1 and not game.view_noise else None, None
    ceiling = {0.0: noiseless, 1.0: blind}.get(game.message_noise)
    names_all = not (game.message_noise or game.view_noise) and _n_messages(game) >= len(game.table)
    return {
        "success": Meaning(f"share of objects {'picked' if is_choice else 'named'} rightly", chance, ceiling),
        "held_out_success": Meaning(
            "the same for objects that training never showed", chance, 1 if names_all else None
        ),
        "muted_success": Meaning("success when the listener hears random tokens", chance, blind),
        "topographic_similarity": Meaning(
            "how far like objects get like messages, up to 1; untrained networks get some", 0
        ),
        "cross_play_strangers": Meaning("success of agents who are not neighbours", chance, noiseless),
    }


def _n_messages(game: ReferentialOptions) -> int:
    lengths = range(game.message_length + 1) if game.length_cost else [game.message_length]
    return sum(int(game.vocab_size**length) for length in lengths)


def _best_success(game: ReferentialOptions, n_messages: int) -> float:
    """Return the success, on the training objects, of the best code with this many different messages."""
    count = len(game.table.training)
    if n_messages >= count:
        return 1.0
    if game.task == "reconstruct":  # Each message stands for one of the commonest answers.
        repeats = np.unique(game.table.attributes[game.table.training], axis=0, return_counts=True)[1]
        return float(np.sort(repeats)[-n_messages:].sum() / count)
    # The objects are shared out evenly. Of the candidates with the same message, the listener finds only one.
    size, n_larger = divmod(count, n_messages)
    shown = game.n_candidates
    is_shown = [1 - math.comb(max(count - group, 0), shown) / math.comb(count, shown) for group in (size, size + 1)]
    return ((n_messages - n_larger) * is_shown[0] + n_larger * is_shown[1]) / shown
