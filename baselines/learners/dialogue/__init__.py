"""The learners of the two games of dialogue."""
