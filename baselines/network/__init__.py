"""Released paths, which copies of `dqn.py` import. The learners are now in `baselines.learners.coordination`."""
