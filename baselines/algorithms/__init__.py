"""The bundled algorithms. Each is written as a user's would be, and imports no game."""
