"""Measuring a game in play, and testing its frozen agents."""
