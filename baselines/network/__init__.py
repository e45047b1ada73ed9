"""Learners for the networked game."""
