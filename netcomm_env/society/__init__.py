"""Graphs, who meets whom on them, and how both change."""
