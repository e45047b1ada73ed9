"""The second paper's analyses, repeated on its authors' data."""

from baselines.studies.humans.study import reproduce_humans

__all__ = ["reproduce_humans"]
