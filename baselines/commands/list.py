"""`netcomm list`."""

from collections.abc import Sequence

from baselines.catalog import default_algo, learners_of
from baselines.cli import Parser
from baselines.commands.flags import described, parse
from baselines.planning import default_algo_of, option_groups
from baselines.runs.progress import print_table
from netcomm_env import Game, registry
from netcomm_env.society.topology import TOPOLOGIES


def main(arguments: Sequence[str]) -> None:
    """Print the games, the graphs and the learners, or the learners and the options of one ID."""
    parser = Parser("list")
    parser.add_argument("id", nargs="?", metavar="ID", help="Show this environment's learners and options.")
    parser.add_argument("--algo", help="And this learner's options. Default: the game's own default.")
    parser.add_argument("--ids", action="store_true", help="Print every ID, one on each line.")
    given = parse(parser, arguments)
    if given.ids:
        print(*registry.entries(), sep="\n")
    elif given.id:
        _print_one(given.id, given.algo or default_algo_of(given.id))
    elif given.algo:
        raise ValueError("a learner's options depend on the game: name an ID too, as in `netcomm list ring-v0`")
    else:
        _print_all()


def _print_all() -> None:
    games = registry.id_patterns()
    rows = [("\n".join(ids), registry.first_line(game)) for game, ids in games.items()]
    print_table(["ID", "game"], rows, "Games: each on a graph or, with no GRAPH in the ID, for one fixed pair")
    graphs = [(id.removesuffix("-v0"), registry.first_line(topology)) for id, topology in TOPOLOGIES.items()]
    print_table(["GRAPH", "who meets whom"], graphs, "Graphs: as in small-world-v0, or referential-ring-v0")

    general = [(name, learner.summary) for name, learner in learners_of(Game).items()]
    print_table(["--algo", "learner"], general, "Learners for any game whose spaces fit")
    own = [(ids[0], _own_learners(game)) for game, ids in games.items()]
    print_table(["ID", "--algo"], [row for row in own if row[1]], "Learners for one game; * marks its default")
    print("netcomm list ring-v0     shows the learners and the options of one ID")
    print("netcomm list --ids       shows every ID")
    print("netcomm train ring-v0    trains")


def _print_one(id: str, algo: str) -> None:
    groups, (game, topology) = option_groups(id, algo), registry.find(id)[1]
    rows = [
        (_marked(name, game), f"{learner.default_rounds(game, is_pair=not topology):,}", learner.summary)
        for name, learner in learners_of(game).items()
    ]
    length = "rounds for 10 nodes" if topology else "rounds"
    print_table(["--algo", length, "learner"], rows, "Learners; * marks the default, and some need other spaces")
    for heading, classes in groups.items():
        options = [(name, str(default), text) for part in classes for name, default, text in described(part)]
        title = f"Options of {algo if heading == 'learner' else f'the {heading}'}"
        print_table(["option", "default", "meaning"], options, title)
    print("Each is a keyword in Python, and with hyphens a flag: message_noise is --message-noise.")


def _own_learners(game: type[Game]) -> str:
    return ", ".join(_marked(name, game) for name, learner in learners_of(game).items() if learner.games)


def _marked(name: str, game: type[Game]) -> str:
    return name + "*" * (name == default_algo(game))
