"""A released path to `pattern_env.references`."""

from pattern_env.references import blind_drawing, copy_scores, scores_of, share_of_gap

__all__ = ["blind_drawing", "copy_scores", "scores_of", "share_of_gap"]
