"""What the pictures of a population show, read back from their artists."""

import networkx as nx
import numpy as np
import pytest
from matplotlib.collections import LineCollection

from netcomm_env.games.coordination.metrics.tally import Log, tally_agents
from netcomm_env.games.coordination.pictures import population_pictures
from netcomm_env.games.coordination.rules import ROUND
from netcomm_env.measures.cross_play import CrossPlay
from netcomm_env.measures.dialects import assign_codes, assign_dialects
from netcomm_env.measures.pictures import GraphPicture
from netcomm_env.measures.structure import distances_from
from netcomm_env.measures.understanding import understanding_picture

ROLES = ("speaker", "listener")


def ring_of_four(listens):
    """Even agents speak the code m, and odd ones m + 1. `listens` gives the answers to (listener, message)."""
    rng, log = np.random.default_rng(0), np.zeros(2000, ROUND)
    log["speaker"], log["message"] = rng.integers(4, size=(2, 2000))
    log["listener"], log["heard_message"] = (log["speaker"] + rng.choice([1, 3], 2000)) % 4, log["message"]
    log["speaker_action"] = (log["message"] + log["speaker"] % 2) % 4
    log["listener_action"] = listens(log["listener"], log["message"]) % 4
    return log, tally_agents(Log(log, 4, 4, 4), 2000)


def test_neighbours_who_understand_each_other_share_a_code_though_not_a_dialect():
    _, tally = ring_of_four(lambda listener, message: message + 1 - listener % 2)
    dialects, codes = assign_dialects(tally.counts), assign_codes(tally.counts)
    assert (dialects != np.roll(dialects, 1)).all()
    assert (codes[:, 0] == np.roll(codes[:, 1], 1)).all()
    assert (codes[:, 0] != codes[:, 1]).all()


def test_a_code_that_nobody_heeds_is_not_drawn_and_its_ties_are_thin():
    def shown(listens):
        log, tally = ring_of_four(listens)
        axes = population_pictures(nx.cycle_graph(4), tally, rounds=log)["dialects"].axes[0]
        ties = [each for each in axes.collections if isinstance(each, LineCollection)][-1]
        return [text.get_text() for text in axes.get_legend().get_texts() if "code" in text.get_text()], ties.get_lw()

    assert shown(lambda listener, message: message + 1 - listener % 2) == (["code 0", "code 1"], pytest.approx([6] * 4))
    labels, widths = shown(lambda listener, message: 0 * message)
    assert labels == ["no code"]
    assert max(widths) < 1.5


def test_an_arrow_runs_from_the_speaker_to_the_listener_who_understands():
    graph, scores = nx.DiGraph([(0, 1), (1, 2)]), np.array([[0, 1, 0], [0, 0, 0.5], [0.2, 0, 0]])
    nodes, unknown = np.arange(3), np.full((3, 3), np.nan)
    found = CrossPlay(nodes, scores, distances_from(graph, nodes), np.zeros(3, int), unknown, unknown[0], {}, 1)
    on_graph, by_distance, _ = understanding_picture(graph, found, "success", ROLES).axes
    darkest, places = min(on_graph.patches, key=lambda arrow: sum(arrow.get_edgecolor())), GraphPicture(graph).positions
    np.testing.assert_allclose(darkest._posA_posB, [places[0], places[1]])
    assert [label.get_text() for label in by_distance.get_xticklabels()] == ["self", "1", "2", "no\npath"]
    np.testing.assert_allclose(by_distance.lines[0].get_ydata(), [0, 0.75, 0, 0.2 / 3])


@pytest.mark.parametrize("side", [12, 40])
def test_a_periodic_grid_is_drawn_as_one(side):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side, periodic=True), ordering="sorted")
    picture = GraphPicture(graph)
    assert len({tuple(place) for place in picture.positions.values()}) == len(picture.nodes)
    assert np.abs(np.diff(picture.lines(graph.subgraph(picture.nodes).edges), axis=1)).sum(axis=2).max() == 1
