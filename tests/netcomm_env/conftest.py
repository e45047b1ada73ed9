import networkx as nx
import pytest

from netcomm_env.society.topology import TOPOLOGIES


@pytest.fixture(params=TOPOLOGIES)
def each_id(request):
    """An ID, and the options that it cannot do without."""
    return request.param, {"graph": nx.petersen_graph()} if request.param == "graph-v0" else {}
