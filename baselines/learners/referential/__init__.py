"""The referential game's own learners."""

from baselines.learners.referential.sizes import LI_AND_BOWLING, Sizes

__all__ = ["LI_AND_BOWLING", "Sizes"]
