"""The trainer of algorithms, which stacks the weights of all agents and of many populations."""
