"""Learners for the pattern game."""
