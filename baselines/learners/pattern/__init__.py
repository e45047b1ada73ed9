"""The pattern game's own learners."""
