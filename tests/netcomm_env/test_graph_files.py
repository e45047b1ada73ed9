"""Graphs and contacts in the forms that public collections have, and the options that read and mend them."""

import ast
import gzip
import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from baselines.training import train
from netcomm_env import make, read_graph
from netcomm_env.society.topology import Given

CASES = Path(__file__).parents[1] / "data" / "files" / "graphs"


def named_options(message):
    """Return each option that a refusal names, as keywords."""
    found = re.findall(r'(\w+)=(True|False|"[\w-]+"|\[.*?\])', message)
    return [{name: ast.literal_eval(value)} for name, value in found]


def shape(graph):
    weights = [weight for *_, weight in graph.edges(data="weight") if weight is not None]
    return len(graph), graph.number_of_edges(), sum(weights) if weights else None


def by_name(graph):
    """Return the weight of each edge of a numbered graph, by its nodes' names."""
    names, order = dict(graph.nodes(data="name")), tuple if graph.is_directed() else sorted
    return {tuple(order([names[u], names[v]])): weight for u, v, weight in graph.edges(data="weight")}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("repeated_with_header.csv", (3, 3, None)),
        ("id_friend_weight.csv", (4, 4, 70)),
        ("mutual_arcs.net", (3, 2, 7)),
        ("mutual_arcs.gexf", (3, 2, None)),
        ("edge_labels.csv", (4, 4, None)),
        ("node_link.json", (3, 3, 7)),
    ],
)
def test_a_plain_file_is_read(name, expected):
    assert shape(read_graph(CASES / name)) == expected


REFUSED = [
    ("contacts_tab.dat", "which two columns hold the nodes", 0, (5, 6, None)),
    ("contacts_space.dat", "which two columns hold the nodes", 0, (4, 5, None)),
    ("contacts_classes.dat", "which two columns hold the nodes", 0, (4, 4, None)),
    ("contacts_repeated.dat", "which two columns hold the nodes", 0, (3, 3, None)),
    ("weighted.txt", "which two columns hold the nodes", 0, (5, 5, 17)),
    ("counts_first.txt", "line 1: .* counts of nodes and edges", 0, (5, 6, None)),
    ("counts_first_from_one.txt", "line 1: .* counts of nodes and edges", 0, (4, 5, None)),
    ("counts_three.txt", "line 1: .* counts of nodes and edges", 0, (4, 4, None)),
    ("timestamps.txt", "whether column '3' holds the weights", 0, (4, 4, None)),
    ("timestamps_repeated.txt", "whether column '3' holds the weights", 0, (3, 3, None)),
    ("self_loop.txt", "line 3: node 3 has a self-loop", 0, (3, 3, None)),
    ("isolated.net", "'Dot' is isolated", 0, (3, 3, None)),
    ("one_way.txt", "line 5: the graph is directed", 0, (3, 4, None)),
    ("one_way.txt", "line 5: the graph is directed", 1, (3, 3, None)),
    ("neighbours.adjlist", "adjacency list", -1, (5, 7, None)),
    ("neighbours_ring.adjlist", "a node and its neighbours", -1, (5, 5, None)),
]


@pytest.mark.parametrize(("name", "cause", "choice", "expected"), REFUSED)
def test_the_option_that_a_refusal_names_reads_the_file(name, cause, choice, expected):
    for read in (read_graph, lambda path, **options: make("graph-v0", graph=path, **options).unwrapped.graph):
        with pytest.raises(ValueError, match=cause) as refusal:
            read(CASES / name)
        assert shape(read(CASES / name, **named_options(str(refusal.value))[choice])) == expected


@pytest.mark.parametrize(("name", "cause", "choice", "expected"), REFUSED)
def test_the_flag_that_a_refusal_names_reads_the_file(command, refusal, name, cause, choice, expected):
    message = refusal("inspect", CASES / name, "--as", "graph")
    flags = re.findall(r"--[\w-]+(?: (?:\w+=\w+|adjlist))*", message.partition("ass ")[2])
    printed = command("inspect", CASES / name, *flags[choice].split())[1]
    assert re.search(rf"Nodes: {expected[0]} .*\n  (Edges|Arcs): {expected[1]} ", printed)


def test_a_refusal_lists_the_columns_on_one_line(refusal):
    message = refusal("train", "graph-v0", "--graph", CASES / "contacts_tab.dat")
    assert "The columns are 1 ('140'), 2 ('1201'), 3 ('1207')." in message
    assert 'graph_columns=["source=2", "target=3"] (--graph-columns source=2 target=3)' in message


def test_dot_is_refused_by_name():
    with pytest.raises(ValueError, match=r"looks like DOT.*pass a NetworkX graph.*read_dot"):
        read_graph(CASES / "friends.dot")


def test_repeated_rows_are_summed_into_weights(tmp_path):
    graph = Given(CASES / "repeated_with_header.csv", sum_repeats=True).graph
    assert by_name(graph) == {("Ada", "Ben"): 3, ("Ben", "Cal"): 1, ("Ada", "Cal"): 1}
    (path := tmp_path / "calls.csv").write_text("a,b,1.5\nb,a,2\na,b,4\nb,c,1\n")
    assert by_name(Given(path, sum_repeats=True).graph) == {("a", "b"): 7.5, ("b", "c"): 1}
    assert by_name(Given(path, sum_repeats=True, directed=True).graph) == {
        ("a", "b"): 5.5,
        ("b", "a"): 2,
        ("b", "c"): 1,
    }
    with pytest.raises(ValueError, match="line 3: .* listed twice, with weights 1.5 and 4: pass sum_repeats=True"):
        read_graph(path, symmetrise=True)


UNTIDY = nx.DiGraph()
UNTIDY.add_weighted_edges_from(
    [("x", "y", 1), ("a", "b", 1), ("b", "a", 3), ("b", "c", 2), ("c", "c", 9), ("d", "d", 1)]
)
MENDS = {"symmetrise": True, "drop_self_loops": True, "largest_component": True}
DROPPED = {"self_loops": 2, "isolated": ["d"], "outside_largest_component": ["x", "y"], "one_way_arcs": 1}


@pytest.mark.parametrize("as_file", [False, True])
def test_files_and_graphs_are_mended_alike(tmp_path, as_file):
    nx.write_graphml(UNTIDY, tmp_path / "g.graphml")
    source = tmp_path / "g.graphml" if as_file else UNTIDY
    given = Given(source, **MENDS)
    assert (by_name(given.graph), given.dropped) == ({("a", "b"): 3, ("b", "c"): 2}, DROPPED)
    arcs = Given(source, directed=True, drop_self_loops=True, drop_isolated=True).graph
    assert by_name(arcs) == {("x", "y"): 1, ("a", "b"): 1, ("b", "a"): 3, ("b", "c"): 2}
    with pytest.raises(ValueError, match=r"'c' has a self-loop.*drop_self_loops=True \(--drop-self-loops\)"):
        Given(source, directed=True)
    with pytest.raises(ValueError, match="'d' is isolated.*drop_isolated=True"):
        Given(source, directed=True, drop_self_loops=True)
    with pytest.raises(ValueError, match="directed or symmetrise, not both"):
        Given(source, directed=True, symmetrise=True)


def test_mending_keeps_attributes_and_leaves_the_users_graph_alone():
    graph = nx.karate_club_graph()
    graph.add_edge(0, 1, kind="rivals")
    graph.add_node("hermit")
    mended = Given(graph, drop_isolated=True).graph
    assert (mended.nodes[33], mended.edges[0, 1]) == ({"club": "Officer", "name": 33}, {"weight": 4, "kind": "rivals"})
    assert (len(mended), len(graph)) == (34, 35)


def test_an_undirected_edge_is_an_arc_each_way_and_a_plain_row_is_one(tmp_path):
    (path := tmp_path / "g.net").write_text("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n")
    assert sorted(read_graph(path, directed=True).edges) == [(1, 2), (2, 3), (3, 2)]
    path.write_text("Source,Target,Type\n1,2,Directed\n2,3,Undirected\n")
    assert sorted(read_graph(path, directed=True).edges) == [(1, 2), (2, 3), (3, 2)]
    path.write_text("1 2\n3 2\n")
    assert sorted(read_graph(path, directed=True).edges) == [(1, 2), (3, 2)]


@pytest.mark.slow
def test_a_run_records_what_was_dropped_and_a_resume_keeps_it(tmp_path):
    nx.write_graphml(UNTIDY, path := tmp_path / "g.graphml")
    options = {"graph": path, "sum_repeats": True, **MENDS}
    whole = train("graph-v0", "random", rounds=200, **options)
    train("graph-v0", "random", rounds=100, out=tmp_path / "run", **options)
    path.unlink()
    run = train("graph-v0", "random", rounds=200, out=tmp_path / "run", resume=True)
    stored = json.loads((tmp_path / "run" / "config.json").read_text())["settings"]["graph"]
    assert (stored["dropped"], stored["edges"]) == (DROPPED, [[0, 1, 4], [1, 2, 2]])
    assert "Nodes dropped outside the largest component: 2 ('x', 'y')." in run.summary["notes"]
    assert run.metrics["success"] == whole.metrics["success"]


ROWS = [(30, "Cy", "Ann"), (10, "Ann", "Bob"), (30, "Bob", "Ann"), (20, "Bob", "Cy")]
FRAME = pd.DataFrame(ROWS, columns=["time", "source", "target"])
DATED = FRAME.assign(time=pd.Timestamp("2024-01-30") + pd.to_timedelta(FRAME.time, "D"))


def met(given):
    names = [name for _, name in given.graph.nodes(data="name")]
    return [(names[source], names[target]) for source, target in given.meetings]


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        [(source, target, time) for time, source, target in ROWS],
        np.array(ROWS),
        FRAME,
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        DATED[["target", "time", "source"]],
        DATED.set_index("time"),
        {"a": FRAME.source, "b": FRAME.target, "sent": FRAME.time + 1_700_000_000},
        FRAME.to_csv(),
        FRAME.to_csv(header=["t", "i", "j"], index=False, sep="\t"),
        FRAME.assign(room="2A", other=["2A", "2B", "2A", "2A"]).to_csv(header=False, index=False, sep=" "),
        DATED.to_csv(header=False, index=False),
        "Meetings\n\n" + DATED.to_csv(index=False, sep=";", date_format="%d.%m.%Y %H:%M").replace("time", "DATE"),
        "date,time,from,to\n2024-01-02,8:00,Cy,Ann\n2024-01-01,9:30,Ann,Bob\n2024-01-02,8:00,Bob,Ann\n2024-01-01,10:00,Bob,Cy",
    ],
)
def test_contacts_are_put_in_order_of_time_and_ties_keep_theirs(tmp_path, source):
    if isinstance(source, str):
        (tmp_path / "contacts.txt").write_text(source)
        source = tmp_path / "contacts.txt"
    given = Given(contacts=source)
    assert met(given) == [("Ann", "Bob"), ("Bob", "Cy"), ("Cy", "Ann"), ("Bob", "Ann")]
    assert given.meetings.dtype == np.int32
    assert by_name(given.graph) == {("Ann", "Bob"): 2, ("Bob", "Cy"): 1, ("Ann", "Cy"): 1}


@pytest.mark.parametrize(
    ("name", "first", "count"),
    [("contacts_tab.dat", (1201, 1207), 6), ("contacts_classes.dat", (311, 325), 6), ("timestamps.txt", (1, 2), 4)],
)
def test_public_contact_lists_need_no_option(name, first, count):
    assert (met(given := Given(contacts=CASES / name))[0], len(given.meetings)) == (first, count)


@pytest.mark.parametrize("header", ["tail,head", "head,tail", ".tail,.head"])
def test_an_arc_runs_from_the_first_of_head_and_tail(tmp_path, header):
    (path := tmp_path / "g.csv").write_text(f"{header},onset,terminus\nAnn,Bob,3,5\nBob,Cy,1,9\n")
    assert sorted(read_graph(path, directed=True).edges(data=True)) == [("Ann", "Bob", {}), ("Bob", "Cy", {})]
    assert met(Given(contacts=path, directed=True)) == [("Bob", "Cy"), ("Ann", "Bob")]


def test_contacts_are_mended_and_can_be_read_back():
    rows = [(1, "x", "y"), (2, "b", "a"), (3, "a", "a"), (4, "b", "c"), (5, "a", "b")]
    given = Given(contacts=rows, drop_self_loops=True, largest_component=True, directed=True)
    assert met(given) == [("b", "a"), ("b", "c"), ("a", "b")]
    assert given.dropped == {"self_loops": 1, "outside_largest_component": ["x", "y"]}
    for changed in ({}, {"contacts": rows}):
        again = Given(**given.as_dict() | changed)
        assert (met(again), by_name(again.graph), again.dropped) == (met(given), by_name(given.graph), given.dropped)
    assert Given(nx.path_graph(2)).meetings is None


@pytest.mark.slow
def test_a_run_on_contacts_resumes_without_their_file(tmp_path):
    (path := tmp_path / "contacts.csv").write_text(FRAME.to_csv(index=False))
    whole = train("graph-v0", "random", rounds=60, contacts=path, out=tmp_path / "whole")
    train("graph-v0", "random", rounds=30, contacts=path, out=tmp_path / "run")
    train("graph-v0", "random", rounds=45, contacts=path, out=tmp_path / "run", resume=True)
    path.unlink()
    run = train("graph-v0", "random", rounds=60, out=tmp_path / "run", resume=True)
    assert run.log()["speaker"].tolist() == whole.log()["speaker"].tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"contacts": [(1, 2, 3), (2, 3, 1), (3, 1, 2)]}, 'which columns hold the times.*graph_columns=."source=2"'),
        ({"contacts": [("a", "b"), ("b", "c")]}, "With no time, the rows are replayed"),
        (
            {"contacts": [(1, "a", "b"), (None, "b", "c")], "graph_columns": ["time", "source", "target"]},
            "line 2: the time is missing",
        ),
        ({"contacts": [(1, "a", "b"), (2, "z", None)]}, "line 2: the row does not name two"),
        ({"contacts": [("3/2/2024", "a", "b"), ("2/1/2024", "b", "c"), ("1/3/2024", "a", "c")]}, "day or the month"),
        ({"contacts": [("soon", 5, 7), (40, 7, 9), (60, 9, 5)]}, "line 1: the time 'soon' is not a number"),
        ({"contacts": FRAME.rename(columns={"time": "weight"})}, "which columns hold the times"),
        *(
            ({"contacts": {"a": ["Ann", "Bob"], "b": ["Bob", "Cy"], name: [7, 2]}}, "which columns hold the times")
            for name in ("count", "value", "duration", "calls")
        ),
        ({"contacts": CASES / "edge_labels.csv"}, "which columns hold the times"),
        ({"contacts": []}, "has 0 rows"),
        ({"contacts": 7}, "must be a file"),
        ({"contacts": ROWS, "graph": nx.path_graph(3)}, "give only one"),
        ({"contacts": ROWS, "graph_columns": ["time", "source"]}, "one source, one target"),
    ],
)
def test_doubtful_contacts_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        Given(**options)


def _edge_table(graph, path, **options):
    nx.to_pandas_edgelist(graph).to_csv(path, **options)


def _matrix(graph, path, **options):
    nx.to_pandas_adjacency(graph).to_csv(path, **options)


WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "pajek": nx.write_pajek,
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="edges"))),
    "edgelist": nx.write_edgelist,
    "edgelist with commas": lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
    "weighted edgelist": nx.write_weighted_edgelist,
    "adjlist": nx.write_adjlist,
    "pandas edges": _edge_table,
    "pandas edges, no index": lambda graph, path: _edge_table(graph, path, index=False, sep=";", decimal=","),
    "pandas edges, no header": lambda graph, path: _edge_table(graph, path, header=False),
    "pandas edges, neither": lambda graph, path: _edge_table(graph, path, header=False, index=False, sep="\t"),
    "pandas matrix": _matrix,
    "pandas matrix, no index": lambda graph, path: _matrix(graph, path, index=False),
}
NAMINGS = [
    lambda n: n,
    lambda n: n + 1,
    lambda n: 100 + 7 * n,
    lambda n: f"n{n}",
    lambda n: ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "NA", "José", "Kim", "Lu", "Mo"][n],
    lambda n: ["Ann Lee", "Bob", "O'Neil", "Di, Jr", "Ed", "#tag", "Gus", "source", "3", "Kim", "a;b", "Mo"][n],
]


def random_graph(rng):
    """Return a small graph in which everyone has an edge. Small ones are the easiest to take for something else."""
    size, directed = int(rng.integers(2, 13)), bool(rng.random() < 0.3)
    drawn = nx.gnp_random_graph(size, rng.uniform(0.15, 0.9), int(rng.integers(2**31)), directed)
    drawn.add_edges_from([(node, (node + 1) % size) for node in nx.isolates(drawn)])
    name, order = NAMINGS[rng.integers(len(NAMINGS))], rng.permutation(size) if rng.random() < 0.5 else range(size)
    graph = nx.relabel_nodes(drawn, {node: name(int(order[node])) for node in drawn})
    if kind := rng.integers(3):
        for *_, data in graph.edges(data=True):
            data["weight"] = int(rng.integers(1, 10)) if kind == 1 else round(float(rng.uniform(0.1, 2000)), 3)
    return graph


def content(graph, weighted):
    order = tuple if graph.is_directed() else frozenset
    edges = graph.edges(data="weight", default=1)
    return set(map(str, graph)), {order((str(u), str(v))): weight if weighted else 1 for u, v, weight in edges}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_a_library_writes_comes_back_the_same_or_is_refused(tmp_path, writer):
    rng, path, n_read = np.random.default_rng(list(WRITERS).index(writer)), tmp_path / "graph.txt", 0
    for _ in range(80):
        graph = random_graph(rng)
        # These writers do not quote, so such a file is rightly that of another graph.
        while "list" in writer and any(re.search("[ ,#]", str(node)) for node in graph):
            graph = random_graph(rng)
        WRITERS[writer](graph, path)
        try:
            found = read_graph(path, directed=graph.is_directed())
        except ValueError as refusal:
            # What could be read in two ways must be read rightly by one of the options that are named.
            readings = [_or_none(path, graph, options) for options in named_options(str(refusal))]
            n_read += content(graph, writer != "adjlist") in readings
        else:
            assert content(found, True) == content(graph, writer != "adjlist"), path.read_text()
            n_read += 1
    assert n_read >= 68


def _or_none(path, graph, options):
    try:
        return content(read_graph(path, **{"directed": graph.is_directed(), **options}), True)
    except ValueError:
        return None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reader", "start", "unit", "count", "cause"),
    [
        ("read_series", b"", b"1\n", 15_000_000, "limit of 2,001,000 lines"),
        ("read_series", b"", b"1,", 15_000_000, "limit of a million cells"),
        ("read_graph", b"", b"1 2 ", 30_000_000, "limit of a million cells"),
        ("read_graph", b"", b"abcd", 30_000_000, "limit of a million cells"),
        ("read_graph", b"<graphml>", b"<a/>", 30_000_000, "mostly not a graph"),
        ("read_graph", b"", b"1 2\n", 30_000_000, "limit of 10,001,000 lines"),
    ],
)
def test_a_huge_file_is_refused_in_little_memory(tmp_path, python, reader, start, unit, count, cause):
    (path := tmp_path / "huge.gz").write_bytes(gzip.compress(start) + gzip.compress(unit * (count // 100)) * 100)
    printed = python(
        "from netcomm_env import read_graph; from pattern_env.patterns import read_series\n"
        "from baselines.bench.timing import peak_gigabytes\n"
        f"try: {reader}({str(path)!r})\n"
        "except ValueError as error: print(error, peak_gigabytes())"
    )
    assert cause in printed
    assert float(printed.split()[-1]) < 1
