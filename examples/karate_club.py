"""The bundled DQN on a real social network: Zachary's karate club, with its ties' strengths."""

import networkx as nx

import baselines

club = nx.karate_club_graph()
run = baselines.train("graph-v0", graph=club, rounds=400_000, supervision=0.2)
reward = run.metrics["reward"]
print(f"reward {reward:.2f}, between-agent divergence {run.metrics['between_agent_divergence']:.2f}")
