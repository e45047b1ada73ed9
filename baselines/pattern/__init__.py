"""A released path. The learners are now in `baselines.learners.pattern`."""
