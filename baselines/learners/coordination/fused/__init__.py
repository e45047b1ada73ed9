"""The fused engine: the game and all its DQNs in one compiled loop."""
