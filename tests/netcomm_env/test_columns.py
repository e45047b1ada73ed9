"""No column becomes an agent, a feature or an attribute on a guess, and each can be chosen by name or position."""

import numpy as np
import pytest

from netcomm_env import read_graph
from netcomm_env.files.contacts import read_contacts
from netcomm_env.files.round_files import read_rounds
from netcomm_env.games.referential import Referential

TIES = [("Ilse", "Omar"), ("Omar", "Pia")]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "file.txt").write_text(text.replace("|", "\n") + "\n")
        return path

    return save


def met(edges):
    return [edges.ends(row) for row in range(len(edges.rows))]


@pytest.mark.parametrize(
    "text",
    [
        "id,from_user,to_user,time|811,Omar,Pia,20|804,Ilse,Omar,10",
        "id,caller,callee,time|811,Omar,Pia,20|804,Ilse,Omar,10",
        "t,i,j,Ci,Cj|20,Ilse,Omar,A,B|40,Omar,Pia,B,B",
        "time,a,b|09:00,Ilse,Omar|09:05,Omar,Pia",
        "receiverId,senderId,Date|Pia,Omar,2024-02-01|Omar,Ilse,2024-01-31",
        "year,month,from,to|2024,1,Omar,Pia|2023,12,Ilse,Omar",
    ],
)
def test_contacts_find_their_agents_and_times(saved, text):
    assert met(read_contacts(saved(text))) == TIES


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("room,who,whom,time|A,Omar,Pia,2|B,Ilse,Omar,1", ["source=who", "target=3", "time=time"]),
        ("day,time,from,to|2,08:00,Omar,Pia|1,09:00,Ilse,Omar", ["time", "time", "source", "target"]),
        ("who,whom,when|Ilse,Omar,1|Omar,Pia,2", ["source", "target", "time"]),
        ("811,20,Omar,Pia|904,10,Ilse,Omar", ["time=2", "source=3", "target=4"]),
    ],
)
def test_doubtful_contacts_are_read_once_their_columns_are_chosen(saved, text, columns):
    with pytest.raises(ValueError, match="not plain which columns.*The columns are 1 .*graph_columns="):
        read_contacts(saved(text))
    assert met(read_contacts(saved(text), None, columns)) == TIES


def test_columns_that_share_no_name_are_not_taken_for_agents(saved):
    with pytest.raises(ValueError, match="not plain which columns"):
        read_contacts(saved("room,person,time|A,Ilse,1|B,Omar,2"))


def test_a_graphs_ends_may_come_late(saved):
    graph = read_graph(saved("volume,chapter,character1,character2,weight|1,4,Ilse,Omar,2|1,5,Omar,Pia,3"))
    assert list(graph.edges(data="weight")) == [("Ilse", "Omar", 2), ("Omar", "Pia", 3)]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("volume,chapter,hero,villain|1,1,Ilse,Omar|1,2,Omar,Pia", ["source=hero", "target=Villain"]),
        ("home,away,score1,score2|Ilse,Omar,1,2|Omar,Pia,2,0", ["source=home", "target=away"]),
        ("person1,person2,from,to|Ilse,Omar,1990,1995|Omar,Pia,1995,1999", ["source", "target"]),
        ("source,target,km|Ilse,Omar,40|Omar,Pia,7", ["source=source", "target=target"]),
        ("Ilse,pp,Omar|Omar,pp,Pia", ["source=1", "target=3"]),
        ("1,4,Ilse,Omar|1,5,Omar,Pia", ["skip", "skip", "source", "target"]),
    ],
)
def test_a_doubtful_graph_is_read_once_its_columns_are_chosen(saved, text, columns):
    with pytest.raises(ValueError, match="The columns are 1 .*columns="):
        read_graph(saved(text))
    assert list(read_graph(saved(text), columns=columns).edges(data=True)) == [(*tie, {}) for tie in TIES]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["source", "target"], "column 1 is not the one named source"),
        (["source=sorce", "target=3"], "unknown column 'sorce': did you mean 'source'"),
        (["source=0", "target=1"], "positions count from 1"),
        (["source=2", "target=source"], "only one role"),
        (["id", "source"], "unknown role 'id'.*source=NAME"),
    ],
)
def test_a_wrong_choice_is_refused(saved, columns, cause):
    with pytest.raises(ValueError, match=cause):
        read_graph(saved("id,source,target|7,Ilse,Omar|9,Omar,Pia"), columns=columns)


def test_a_log_without_a_header_is_read_by_position(saved):
    roles = ["skip", "speaker", "listener", "message", "speaker_action=6", "listener_action=5"]
    rounds = read_rounds(saved("1,Ilse,Omar,3,0,1|2,Omar,Pia,2,1,0"), roles)
    assert [rounds[name].tolist() for name in ("speaker", "message", "speaker_action")] == [
        ["Ilse", "Omar"],
        [3, 2],
        [1, 0],
    ]


VERTICES = '*Vertices 3|1 "Ilse"|2 "Omar"|3 "Pia"|'
NODES = "".join(
    f'<node id="6{at}"><data key="name">{name}</data></node>' for at, name in enumerate(["Ilse", "Omar", "Pia"])
)
GRAPH = f'<graph edgedefault="undirected">{NODES}<edge source="60" target="61"/><edge source="61" target="62"/></graph>'
KEY = '<key id="name" attr.name="name" attr.type="string"/>'
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">' + KEY + "{}</graphml>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (VERTICES + "*Matrix|0.0 0.5 0.0|0.5 0.0 1.5|0.0 1.5 0.0", [("Ilse", "Omar", 0.5), ("Omar", "Pia", 1.5)]),
        (VERTICES.replace("3|", "3 2|") + "*Matrix|1|2", [("Ilse", "Pia", 1), ("Omar", "Pia", 2)]),
        (
            "*Network one|" + VERTICES + '*Edges :1 "likes"|1 2|2 3 c Red|*Partition sex|*Vertices 3|1|2|1',
            [(*tie, None) for tie in TIES],
        ),
        (GRAPHML.format(GRAPH), [(*tie, None) for tie in TIES]),
    ],
)
def test_pajek_and_cytoscape(saved, text, expected):
    assert list(read_graph(saved(text)).edges(data="weight")) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"*Network spring|{VERTICES}*Edges|1 2|*Network autumn|{VERTICES}*Edges|2 3", "several networks"),
        (VERTICES + '*Edges :1 "likes"|1 2|*Arcs :2 "avoids"|1 3', "several relations"),
        (VERTICES + "*Edges|1: 1 2|2: 2 3", "several relations"),
        (GRAPHML.format(GRAPH * 2), "2 networks"),
    ],
)
def test_networks_and_relations_are_not_mixed(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_graph(saved(text), sum_repeats=True)


FEATURES = [[0.5, 2.5], [1.5, 0.25], [0.75, 3.5], [2.5, 0.5]]


def objects(header, first="", last=""):
    rows = (f"{first.format(at)}{x},{y}{last.format(at // 2)}" for at, (x, y) in enumerate(FEATURES))
    return header + "|".join(rows)


@pytest.mark.parametrize(
    "text", [objects("4 2|", "w{},").replace(",", " "), objects("id,x,y|", "50{},"), objects("x,y,|")]
)
def test_names_and_counts_are_not_features(saved, text):
    assert Referential(objects=saved(text), n_candidates=2).table.features.tolist() == FEATURES


@pytest.mark.parametrize(
    ("text", "cause", "columns"),
    [
        (objects("id,x,y|", "50{},").replace("503", "502"), "'502' repeats", ["x", "y"]),
        (objects("x,y,kind|", last=",plum{}"), "'kind' could hold names or classes", [1, 2]),
        (objects("x,y,label|", last=",{}"), "'label' could hold names or classes", ["1-2"]),
        (objects("", last=",{}"), "'3' could hold names or classes", [1, 2]),
        (objects("number,x,y|", "1{}0,"), "'number' could hold names or classes", ["x", "y"]),
    ],
)
def test_doubtful_features_are_read_once_they_are_chosen(saved, text, cause, columns):
    with pytest.raises(ValueError, match=f"{cause}.*object_columns="):
        Referential(objects=saved(text), n_candidates=2)
    assert Referential(objects=saved(text), n_candidates=2, object_columns=columns).table.features.tolist() == FEATURES


def test_a_total_is_not_an_object(saved):
    with pytest.raises(ValueError, match="line 6: the row 'Total' looks like a summary"):
        Referential(objects=saved(objects("name,x,y|", "w{},") + "|Total,5.25,6.75"), n_candidates=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,colour,shape|bat,red,round|bat,blue,flat|mug,red,flat|cup,blue,round", "'bat' repeats"),
        ("animal,colour,shape|bat,red,round|cat,blue,flat|rat,red,flat|pig,blue,round", "'animal' hardly repeats"),
        ("size,colour,shape|big,red,round|Big,blue,flat|wee,red,flat|wee,blue,round", "'big' and 'Big'"),
        ("size,colour,shape|s,red,round|S,blue,flat|L,red,flat|L,blue,round", "'s' and 'S'"),
        ("size,colour,shape|big,red,round|-,blue,flat|wee,red,flat|wee,blue,round", "'-' on line 3"),
        ("legs,colour,shape|2,red,round|N/A,blue,flat|4,red,flat|4,blue,round", "line 3: attribute 'legs' is missing"),
    ],
)
def test_doubtful_attributes_are_refused_unless_left_out(saved, text, cause):
    options = {"objects": np.eye(4), "object_attributes": saved(text), "n_candidates": 2}
    with pytest.raises(ValueError, match=cause):
        Referential(**options)
    table = Referential(**options, object_attribute_columns=["colour", 3]).table
    assert table.attributes.tolist() == [[1, 1], [0, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize("separator", ",;\t")
def test_the_header_that_pandas_makes_up_is_not_taken_for_an_edge(saved, separator):
    path = saved("0,1|1,2|2,0".replace(",", separator))
    with pytest.raises(ValueError, match="line 1: .*could be a header or data"):
        read_graph(path)
    assert sorted(read_graph(path, header=True).edges) == [(0, 2), (1, 2)]
    assert len(read_graph(path, header=False).edges) == 3


@pytest.mark.parametrize(("text", "header"), [("0,1|0,1|1,2", True), ("0 1|1 2", None), ("# SNAP|0\t1|1\t2", None)])
def test_the_edge_from_0_to_1_is_kept(saved, text, header):
    assert list(read_graph(saved(text), header=header).edges) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("name", ["relation", "Type", "interaction", "edge_type"])
def test_the_relations_of_an_edge_list_are_merged_only_on_request(saved, name):
    path = saved(f"source,{name},target,weight|Ilse,likes,Omar,2|Omar,avoids,Pia,3")
    with pytest.raises(ValueError, match=f"'{name}' holds several relations.*target=target weight=weight"):
        read_graph(path)
    merged = read_graph(path, columns=["source=source", "target=target", "weight=weight"])
    path.write_text(path.read_text().replace("avoids", "Likes"))
    expected = [("Ilse", "Omar", 2), ("Omar", "Pia", 3)]
    assert list(merged.edges(data="weight")) == list(read_graph(path).edges(data="weight")) == expected
