"""`Features`: a space's members as the rows of one float matrix, with discrete values one-hot."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, flatdim
from torch import Tensor

from netcomm_env.core.arrays import Array
from netcomm_env.core.masks import without_mask
from netcomm_env.core.spaces import Batches, Space


class Features:
    """The layout that Gymnasium's `flatten` gives, for whole batches. A mask is left out."""

    def __init__(self, space: Space) -> None:
        self.space = space = without_mask(space)
        self.size = flatdim(space)
        parts = space.items() if isinstance(space, Dict) else ()
        self.parts = {key: Features(part) for key, part in parts if flatdim(part)}
        ends = np.cumsum([part.size for part in self.parts.values()]).tolist()
        self.places = {key: slice(end - self.parts[key].size, end) for key, end in zip(self.parts, ends, strict=True)}
        """The columns of each part of a `Dict`."""
        self.is_one_hot = isinstance(space, Discrete | MultiDiscrete)
        if not self.parts:
            self._batches = Batches(space, "an observation")
            self.widths = self._batches.counts if self.is_one_hot else [1] * self.size
            """The columns that each entry takes."""
            self._starts = np.cumsum([0, *self.widths[:-1]]) - np.ravel(self._batches.low if self.is_one_hot else 0)

    def of(self, members: Any) -> Array:
        """Return a batch as float32, shape (n, size). The batch of a `Dict` may be flat already."""
        if self.parts and isinstance(members, Mapping):
            return np.hstack([part.of(members[key]) for key, part in self.parts.items()])
        count = len(members)
        if not self.is_one_hot:
            return np.array(members, np.float32).reshape(count, self.size)  # A copy, since a game may change its own.
        features = np.zeros((count, self.size), np.float32)
        features[np.arange(count)[:, None], np.reshape(members, (count, -1)) + self._starts] = 1
        return features

    def members(self, features: Tensor) -> Any:
        """Undo `of`: return a tensor in the space's own shape, or a dict of them. Whole numbers are int64."""
        if self.parts:
            return {key: part.members(features[:, self.places[key]]) for key, part in self.parts.items()}
        shape = len(features), *self._batches.shape
        if self.is_one_hot:
            places = features.nonzero()[:, 1].view(len(features), math.prod(shape[1:]))
            return (places - torch.as_tensor(self._starts, device=features.device)).view(shape)
        return features.reshape(shape) if self._batches.is_continuous else features.reshape(shape).long()
