"""The causal influence of communication (Lowe et al., 2019): how much a message changes what its listener does."""

import math

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.measures.messages import labels

_TRUST = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.995, 1])


def causal_influence(responses: Array, message_shares: Array) -> float:
    """Return the bits that a message carries about the response, with the listener's situation held fixed.

    `responses` are whole numbers from 0, shape (tries, situations, messages), with two tries or more.
    `message_shares` says how often each message is heard.

    Counting would find information in a listener that answers at random, since few of its answers repeat. So
    each response is predicted from the *other* tries, with the message and without, and the result is the
    log loss that the message saves. It is exact for a listener that never varies, and otherwise errs low.
    """
    if not np.isfinite(message_shares).all():
        return math.nan
    tries, n_situations, n_messages = responses.shape
    weights = np.broadcast_to(message_shares, responses.shape).ravel()
    outcome = labels((responses * n_situations + np.arange(n_situations)[:, None]).ravel())
    cell = labels((outcome.reshape(responses.shape) * n_messages + np.arange(n_messages)).ravel())
    same = np.bincount(cell)[cell]
    with_message = (same - 1) / (tries - 1)
    without = np.bincount(outcome, weights)[outcome] / tries + weights * (with_message - same / tries)
    ratio = np.divide(with_message, without, out=np.ones_like(without), where=(without > 1e-12) & (weights > 0))
    # A few tries can miss a response, so the prediction is mixed with that without the message, as far as pays.
    with np.errstate(divide="ignore"):
        saved = [np.log2(trust * ratio + 1 - trust) @ weights for trust in (_TRUST if same.min() < tries else [1])]
    return max(0.0, round(float(max(saved)) / (tries * n_situations), 12))  # No influence is then exactly 0.
