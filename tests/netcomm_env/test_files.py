import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

import netcomm_env
from netcomm_env.files import graph_files
from netcomm_env.files.graph_files import read_graph
from netcomm_env.files.round_files import read_rounds
from netcomm_env.files.tables import Table, read_table

NAMED = {("Ann", "Bob"): None, ("Bob", "Cy"): None}
WEIGHTED = {("Ann", "Bob"): 1.5, ("Bob", "Cy"): 2}
NUMBERED = {(1, 2): None, (2, 3): None}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def weights(graph):
    return {tuple(sorted(ends)): weight for *ends, weight in graph.edges(data="weight")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann,Bob\nBob,Cy", NAMED),
        ("Ann Bob\nBob Ann\n\n# a note\nBob\t Cy # old friends\n#Ann Cy\n", NAMED),
        ("\ufeffsep=;\r\nFriends;;\r\n;;\r\nFrom;To;\r\n Ann ;Bob;\r\nBob;Cy;\r\n;;\r\n", NAMED),
        ("node1,node2\nAnn,Bob\nBob,Cy\n", NAMED),
        ("u v\nAnn Bob\nBob Cy\n", NAMED),
        ("source,target\nAnn,Bob\nsource,target\nBob,Cy\n", NAMED),
        ("source,target,year\nAnn,Bob,2020\nBob,Cy,2021\n", NAMED),
        ("0,1\nAnn,Bob\nBob,Cy\n", NAMED),
        (",0,1\n0,Ann,Bob\n1,Bob,Cy\n", NAMED),
        ("0,Ann,Bob\n1,Bob,Cy\n", NAMED),
        ('"","V1","V2"\n"1","Ann","Bob"\n"2","Bob","Cy"\n', NAMED),
        ('"V1" "V2"\n"1" "Ann" "Bob"\n"2" "Bob" "Cy"\n', NAMED),
        ('"who" "whom"\n"1" "Ann" "Bob"\n"2" "Bob" "Cy"\n', NAMED),
        ("Ann Bob {}\nBob Cy {}\n", NAMED),
        ("Ann Bob {'weight': 1.5, 'kind': 'a b'}\nBob Cy {'kind': 'c', 'weight': np.float64(2.0)}\n", WEIGHTED),
        ("Ann,Bob,{'kind': 'a', 'weight': 1.5}\nBob,Cy,{'weight': 2}\n", WEIGHTED),
        ("Ann;Bob;1,5\nBob;Cy;2\n", WEIGHTED),
        ("Ann Bob 1,5\nBob Cy 2,0\n", WEIGHTED),
        ("u,v,w\nAnn,Bob,1.5\nBob,Cy,2\n", WEIGHTED),
        ("t,i,j\n20,1,2\n40,2,3\n", NUMBERED),
        ("who,whom,count\nAnn,Bob,1.5\nBob,Cy,2\n", WEIGHTED),
        ("WEIGHT\tTarget\tSource\n1.5\tBob\tAnn\n2\tCy\tBob\n", WEIGHTED),
        ("Source,Target,Type,Id,Label,Weight\nAnn,Bob,Undirected,0,,1.5\nBob,Cy,Undirected,1,,2\n", WEIGHTED),
        ('"from" "to" "weight"\n"1" "Ann" "Bob" 1.5\n"3" "Bob" "Cy" 2\n', WEIGHTED),
        ("a;b;1.200,5\nb;c;1.300\n", {("a", "b"): 1200.5, ("b", "c"): 1300}),
        ("node1,node2\nnode2,node3\n", {("node1", "node2"): None, ("node2", "node3"): None}),
        ("source,a\na,target\n", {("a", "source"): None, ("a", "target"): None}),
        ('"Lee, Ann",NA\nNA,Bob Ray\n', {("Lee, Ann", "NA"): None, ("Bob Ray", "NA"): None}),
        ("a,Jos\u00e9\nJose\u0301,b\n", {("José", "a"): None, ("José", "b"): None}),
        ("1 2\n2 3\n", NUMBERED),
        ("Wave: 3\n1 2\n2 3\n", NUMBERED),
        ("My little network\n1 2\n2 3\n", NUMBERED),
        ("who,whom\n1,2\n2.0,3e+00\n", NUMBERED),
        ('"from" "to"\n"1" 1 2\n"2" 2 3\n', NUMBERED),
        ('"V1" "V2"\n"1" 1 2\n"2" 2 3\n', NUMBERED),
        ("# Directed graph: x.txt\n# FromNodeId\tToNodeId\n1\t2\n2\t1\n2\t3\n3\t2\n", NUMBERED),
        ("%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", NUMBERED),
        ("% sym positive\n% 2 3 3\n1 2\t5 1100\n2 3\t6 1200\n", {(1, 2): 5, (2, 3): 6}),
        ("1 2 30\n2 3 10\n3 1 20\n", {(1, 2): 30, (2, 3): 10, (1, 3): 20}),
        ("0 1 0\n1 0 1\n0 1 0\n", {(0, 1): None, (1, 2): None}),
        ("0,1,2\n0,1,0\n1,0,1\n0,1,0\n", {(0, 1): None, (1, 2): None}),
        ("Ann,Bob,Cy\n0,1,0\n1,0,1\n0,1,0\n", NAMED),
        ("Ann,0,1,0\nBob,1,0,1\nCy,0,1,0\n", NAMED),
        (";Cy;Bob;Ann\nAnn;0;1,5;0\nBob;2;0;1,5\nCy;0;2;0\n", WEIGHTED),
        ("name,Ann,Bob,Cy\nAnn,,1.5,\nBob,,,2\nCy,,,\n", WEIGHTED),
        ('"V1" "V2" "V3"\n"1" 0 1 0\n"2" 1 0 1\n"3" 0 1 0\n', NUMBERED),
        ("% Pajek\n*Vertices 3\n*Arcs\n*Edges\n1 2\n\n2 3\n", NUMBERED),
        ('*Vertices 3\n1 "Ann"\n2 "Bob"\n3 "Cy"\n*Edgeslist\n2 1 3\n', NAMED),
        ("graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 value 4 ] ]", {(1, 2): 4}),
    ],
)
def test_reads_graphs_as_people_and_programs_write_them(saved, text, expected):
    assert weights(read_graph(saved(text))) == expected


WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "g.edges": nx.write_edgelist,
    "g.edges.gz": nx.write_weighted_edgelist,
    "edges.csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path),
    "matrix.csv": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path),
    "columns.csv": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.les_miserables_graph()], ids=["numbered", "named"])
def test_reads_what_libraries_write(tmp_path, name, graph):
    WRITERS[name](graph, tmp_path / name)
    assert weights(read_graph(tmp_path / name)) == weights(graph)


def test_reads_matrices_from_numpy_and_scipy(tmp_path):
    karate = nx.karate_club_graph()
    np.savetxt(tmp_path / "g.txt", nx.to_numpy_array(karate))
    scipy.io.mmwrite(tmp_path / "g.mtx", nx.to_scipy_sparse_array(karate))
    assert weights(read_graph(tmp_path / "g.txt")) == weights(karate)
    assert weights(read_graph(tmp_path / "g.mtx")) == {(i + 1, j + 1): w for (i, j), w in weights(karate).items()}


def test_numbered_nodes_are_sorted_and_named_ones_are_not(saved):
    assert list(read_graph(saved("10,2\n2,1\n"))) == [1, 2, 10]
    assert list(read_graph(saved("z,b\nb,a\n"))) == ["z", "b", "a"]


def test_header_settles_an_ambiguous_first_row(saved):
    path = saved("# friends\nwho,whom\nAnn,Bob\nBob,Cy\n")
    with pytest.raises(ValueError, match="line 2.*header=True .--graph-header.*--no-graph-header"):
        read_graph(path)
    assert weights(read_graph(path, header=True)) == NAMED
    assert weights(read_graph(path, header=False)) == {("who", "whom"): None, **NAMED}
    graph = netcomm_env.make("graph-v0", graph=path, graph_header=True).unwrapped.graph
    assert dict(graph.nodes(data="name")) == {0: "Ann", 1: "Bob", 2: "Cy"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("source,target\n", "only a header"),
        ("1,2\n2,NaN\n", "'NaN' stands among numbered agents"),
        (",2\n2,3\n3,4\n", "line 1: the row does not name two nodes"),
        ("target,weight\nAnn,2\nBob,3\n", "which two columns hold the nodes"),
        ("from,to\nAnn,Bob\nbob,Cy\n", "'Bob' and 'bob' could be one agent or two"),
        ("s,t,cost\nAnn,Bob,1.5\nBob,Cy,2\n", "whether column 'cost' holds the weights"),
        ("1 2 3\n2 3 1\n3 1 2\n", "which two columns hold the nodes"),
        ("a,b\nb,b\n", "node 'b' has a self-loop"),
        ("a,b\nb,c\nd\n", "line 3: node 'd' is isolated"),
        ("a,b,-1\nb,c,1\n", "'a' and 'b' has weight -1"),
        ("a,b,1\nb,c,n/a\n", "line 2: the weight 'n/a' is not a number"),
        ("a,b,1\nb,c,\n", "line 2: the weight is missing"),
        ("a;b;1,234\nb;c;2\n", "line 1.*could be 1234 or 1.234"),
        ("a,b,1\nb,a,2\n", "line 2.*'b' and 'a' is directed"),
        ("a,b,1\na,b,2\n", "line 2.*listed twice"),
        ("source,target,weight\na,b,1,5\n", "line 2: the row has 4 cells"),
        ("Source,Target,Type\na,b,Directed\n", "line 2.*node 'a' points to 'b'.*directed=True.*symmetrise=True"),
        ("% asym unweighted\n1 2\n2 1\n2 3\n", "line 4.*node 2 points to 3"),
        ("% bip unweighted\n1 2\n2 1\n", "bipartite"),
        ("0 1 0\n0 0 1\n1 0 0\n", "line 1.*node 0 points to 1"),
        (",a,b,c\na,0,1,0\nb,1,0,0\nc,0,0,0\n", "node 'c' is isolated"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nd,1,1,0\n", "line 4: node 'd' has a row in the matrix but no column"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", "node 3 is isolated"),
        (",a,b,c,note\na,0,1,2,x\nb,1,0,3,y\nc,2,3,0,z\n", "line 1: this looks like an adjacency matrix"),
        ("a,b\nsource,target\nb,c\n", "line 2: a header follows the data on line 1"),
        ("*Vertices 2\n*Arcs\n1 2\n", "directed"),
        ("*Vertices 999999999\n", "limit is 1,000,000"),
        ("<graphml><graph>", "not valid GraphML"),
        ('{"nodes": []}', 'not valid node-link JSON .it needs "nodes", and "links"'),
        ("a,b\nb,c\n#tag,a\n", "line 3: this could be a comment or an edge"),
        ('a,b\nb,"c\nc,d\n', "line 2.*quote is never closed"),
        ("a,b\nb,José\n".encode("cp1252"), "line 2.*not UTF-8"),
    ],
)
def test_refuses_with_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_graph(saved(text))
    assert "\n" not in str(caught.value)


def test_limits_apply_to_the_unpacked_file(saved, monkeypatch):
    packed = gzip.compress(b"1 2\n" * 1000)
    with pytest.raises(ValueError, match="more than the limit"):
        read_table(saved(packed, "big.gz"), max_bytes=1000)
    with pytest.raises(ValueError, match="cannot be unpacked"):
        read_graph(saved(packed[:20], "cut.gz"))
    monkeypatch.setattr(graph_files, "MAX_GRAPH_LINES", 10)
    with pytest.raises(ValueError, match="limit of 10 lines"):
        read_graph(saved(packed, "long.gz"))


def test_rows_keep_their_line_numbers():
    table = Table("t.csv", '# note\na,"two\nlines"\n\n,,\nb,c,,\n')
    assert table.head() == [(2, ["a", "two\nlines"]), (6, ["b", "c"])]


@pytest.mark.parametrize(
    "text",
    [
        "speaker,listener,message,speaker_action,listener_action\n1,2,3,0,1\n2,10,0,2,2\n",
        "Log;;\n\nListener Action;note;Message;SPEAKER;listener;speakerAction;\n1;x;3,0;1;2;0;\n2;;0;2;10;2;\n",
        "# speaker listener message speaker_action listener_action\n1.0e+00 2.0 3 0 1\n2 10 0 2 2\n",
        '"speaker" "listener" "message" "speaker_action" "listener_action"\n"1" 1 2 3 0 1\n"2" 2 10 0 2 2\n',
    ],
)
def test_reads_rounds_as_people_and_programs_write_them(saved, text):
    rounds = pd.DataFrame(read_rounds(saved(text)))
    columns = ["speaker", "listener", "message", "speaker_action", "listener_action"]
    assert rounds[columns].to_numpy().tolist() == [[1, 2, 3, 0, 1], [2, 10, 0, 2, 2]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("\n", "only a header"),
        (",Speaker\na,b,0,0,0,c\n", "2 columns are named 'speaker'"),
        ("\na,b,0,0,0\n\na,,0,0,0\n", "line 4: the listener is missing"),
        ("\na,b,0,0,0\na,b,red,0,0\n", "line 3: message 'red' is not a number"),
        ("\na,b,0,0,0\na,b,0,0\n", "line 3: listener_action is missing"),
    ],
)
def test_refuses_rounds_with_the_line(saved, body, message):
    with pytest.raises(ValueError, match=message):
        read_rounds(saved("speaker,listener,message,speaker_action,listener_action" + body))
