"""The coordination game's own learners."""
