"""The bundled learners: those for any game by method, and each game's own in its folder."""
