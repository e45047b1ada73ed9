"""One run of any learner on either game: its plan, its loop and its folder."""
