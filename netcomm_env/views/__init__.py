"""The views that are particular to the networked game."""
