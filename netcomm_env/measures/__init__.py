"""Measures that fit any game: information, compositionality, cross-play, dialects and the shape of a graph."""
