"""One run of any learner on any game: its plan, its loop and its folder."""
