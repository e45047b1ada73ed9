"""The ways to see a game: AEC, Parallel, Gymnasium, vector and SB3. Each serves every game."""
