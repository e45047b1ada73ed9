"""The PyTorch trainer for any game, which stacks the weights of all agents and of many populations."""
