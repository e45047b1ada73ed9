"""All that netcomm knows of older formats. It runs as a folder is read, and changes no file.

To change what a folder holds, add a step at the end of this module. `until` is the last format that needs it.

    @step(CONFIG, until=4)      Edits the record in place: drop or rename an option, rename a learner, or give a
                                new option the value that old runs had. An option that a record lacks is taken
                                to be at today's default, and a changed default needs no step.
    @step(WEIGHTS, until=4)     Edits the arrays of `weights.safetensors`, named `agent/key`.
    @step(CHECKPOINT, until=4)  Edits a trainer's snapshot.

An old run that has been resumed has today's weights and checkpoint, so those steps must pass over the new layout.
"""

import itertools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from baselines.folders.encoding import outward, plain, recorded
from baselines.folders.exact import SOURCE, Encoder, decode, digest, holds
from baselines.folders.outlines import ARRAYS, Outline, from_stored_arrays, outlined
from baselines.folders.private import CODE, shareable
from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import LARGE
from netcomm_env.core.graphs import graph_from_dict

FORMAT_VERSION = 4
"""Format 2 added types and checksums, 3 the outlines of graphs, and 4 the user's code and the outlines of arrays."""
CONFIG, WEIGHTS, CHECKPOINT = "config", "weights", "checkpoint"
_PUBLISHED = {CODE: "baselines.studies.networks:published_estimates"}
"""The callback by which a study asks for the measures that every run had up to format 3."""

Record = dict[str, Any]
Arrays = dict[str, Array]
Step = TypeVar("Step", bound=Callable[..., None])
_steps: list[tuple[str, int, Callable[..., None]]] = []


def step(kind: str, *, until: int) -> Callable[[Step], Step]:
    """Have a function of the record, and of the arrays if that `kind` has any, run on folders up to format `until`."""

    def add(function: Step) -> Step:
        _steps.append((kind, until, function))
        return function

    return add


def _run(kind: str, config: Mapping[str, Any], *arrays: Arrays) -> None:
    for its_kind, until, function in _steps:
        if its_kind == kind and config["format_version"] <= until:
            function(config, *arrays)


def migrated(stored: Mapping[str, Any]) -> Record:
    """Return a run's record in today's terms. Its `format_version` stays that of its folder."""
    config = {"code": {}, **stored, "settings": dict(stored["settings"]), "exact": dict(stored.get("exact", {}))}
    _run(CONFIG, config)
    if config["format_version"] <= 3:
        _record_again(config)
    return config


def weights(config: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Return the stored weights of the run of `config` in today's layout."""
    _run(WEIGHTS, config, arrays)
    return arrays


def snapshot(config: Mapping[str, Any], arrays: Arrays, position: int) -> Arrays:
    """Return a trainer's stored snapshot, taken at that round, in today's layout."""
    _run(CHECKPOINT, {**config, "position": position}, arrays)
    return arrays


def columns(index: Mapping[str, Any], stored: Record) -> Record:
    """Return the columns of a run in a sweep's `index` as they are written today."""
    return dict(shareable(outlined(_graphs_outlined(stored, by_name=True)))) if index["format_version"] <= 3 else stored


# What older formats did not record


def has_checksums(config: Mapping[str, Any]) -> bool:
    """Return whether the run's record and its checkpoints were written with checksums."""
    return bool(config["format_version"] > 1)


def has_types(config: Mapping[str, Any]) -> bool:
    """Return whether the record tells a list from a tuple, and an object from another of its name."""
    return bool(config["format_version"] > 1)


def has_code(config: Mapping[str, Any]) -> bool:
    """Return whether the record has the digests of the user's source."""
    return config["format_version"] > 3 or "code" in config.get("accepted", {})


def has_first_trainer(config: Mapping[str, Any]) -> bool:
    """Return whether the run began under a trainer that is gone, so that its checkpoint is of no use."""
    is_pattern_network = "n_dots" in config["settings"] and config["algo"] in ("dqn", "reinforce", "gumbel")
    return config["format_version"] == 1 and (is_pattern_network or config["algo"] == "batched-dqn")


def comparable(stored: Mapping[str, Any], record: Mapping[str, Any]) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Return a stored record and a new one, less what the format of the stored one cannot vouch for."""
    if stored["format_version"] > 3:
        return stored, record
    if record["settings"].get("callback") == _PUBLISHED and not stored["settings"].get("callback"):
        record = {**record, "settings": {**record["settings"], "callback": None}}
    # Names are now read from the files of objects too, and change no result.
    unnamed = {"object_names", "attribute_names"} - stored["settings"].keys()
    record = {**record, "settings": {k: v for k, v in record["settings"].items() if k not in unnamed}}
    unknown = set() if has_code(stored) else {name for name, form in record["exact"].items() if holds(SOURCE, form)}

    def known(each: Mapping[str, Any]) -> Record:
        code = each["code"] if has_code(stored) else {}
        if not has_types(stored):
            settings = {name: outward(_as_lists(value), texts=False) for name, value in each["settings"].items()}
            return {**each, "settings": settings, "exact": {}, "code": code}
        exact = {name: outward(form) if name in unknown else form for name, form in each["exact"].items()}
        return {**each, "exact": exact, "code": code}

    return known(stored), known(record)


def typed(config: Mapping[str, Any], name: str, value: Any, default: Any) -> Any:
    """Return a stored option of a user's agents with its type, as far as that can be known."""
    if has_types(config):
        return value
    if digest(plain(default, as_setting=True)) == digest(config["settings"][name]):
        return default
    if isinstance(value, list | dict):
        warnings.warn(
            f"a folder of format 1 gives {name} back as plain lists and tables with text keys: "
            "if it had another type, give it again",
            stacklevel=1,
        )
    return value


def _as_lists(setting: Any) -> Any:
    is_array = isinstance(setting, Outline) and "n_numbers" in setting
    return outlined(plain(from_stored_arrays(setting, setting.arrays()))) if is_array else setting


def _record_again(config: Record) -> None:
    """Outline large graphs and arrays, and withhold keys and paths. A resume finds those under `withheld`."""
    settings, exact = config["settings"], config["exact"]
    for name, setting in settings.items():
        form = exact.get(name, setting)
        if name in ("graph", "schedule") and name not in exact:
            settings[name] = _graphs_outlined(setting)
        elif isinstance(setting, str | list | dict) and (shown := shareable(setting, name)) != setting:
            config.setdefault("withheld", {})[name] = exact.pop(name, setting)
            settings[name] = shown
        elif not holds(CODE, form) and not holds(ARRAYS, form) and holds(ARRAYS, outlined(setting)):
            settings[name], form = recorded(name, decode(form) if name in exact else form, Encoder())
            exact.update({name: form}) if form else exact.pop(name, None)


def _graphs_outlined(value: Any, by_name: bool = False) -> Any:
    """A run's record gives the ends of an edge by position, and a sweep's columns give them as the user did."""
    if isinstance(value, list):
        return [_graphs_outlined(part, by_name) for part in value]
    if not isinstance(value, dict):
        return value
    if "nodes" in value and isinstance(value.get("edges"), list) and len(value["edges"]) > LARGE:
        places = {name: at for at, name in enumerate(value["nodes"])} if by_name else {}
        edges = [[*(places.get(end, end) for end in edge[:2]), *edge[2:]] for edge in value["edges"]]
        return Outline.of(graph_from_dict(value | {"edges": edges}))
    return {key: _graphs_outlined(part, by_name) for key, part in value.items()}


# Steps from format 1


@step(CONFIG, until=1)
def _keep_runs_of_the_first_trainers_apart(config: Record) -> None:
    if has_first_trainer(config):
        config["code"] = {"trainer": "0.1.0"}


@step(WEIGHTS, until=1)
def _take_a_drawers_outputs_for_its_values(config: Record, arrays: Arrays) -> None:
    if has_first_trainer(config) and config["algo"] == "dqn":
        for drawer in {name.partition("/")[0] for name in arrays if name.startswith("drawer")}:
            arrays.setdefault(f"{drawer}/basis", np.eye(config["settings"]["n_heights"], dtype=np.float32))


@step(CHECKPOINT, until=1)
def _add_the_game_and_the_loss(config: Record, arrays: Arrays) -> None:
    if not any(name.startswith("game/") for name in arrays):  # A pattern run kept only its agents.
        arrays.update({f"agents/{name}": arrays.pop(name) for name in list(arrays)})
        arrays["game/round"] = np.array(config["position"])
    if "population/parameters" in arrays:
        arrays.setdefault("population/loss", np.zeros(len(arrays["population/parameters"])))


# Steps from formats 1 to 3


@step(CONFIG, until=3)
def _drop_measure_share(config: Record) -> None:
    config["settings"].pop("measure_share", None)


@step(CONFIG, until=3)
def _keep_agents_from_playing_alone(config: Record) -> None:
    if "weighted" in config["settings"]:
        config["settings"].setdefault("self_play", 0.0)


@step(CONFIG, until=3)
def _test_own_series_on_themselves(config: Record) -> None:
    if config["settings"].get("patterns") is not None and config["settings"].get("test_patterns", "") is None:
        for part in (config["settings"], config["exact"]):
            part.update({"test_patterns": part["patterns"]} if "patterns" in part else {})


@step(CONFIG, until=3)
def _leave_scheduled_lattices_undirected(config: Record) -> None:
    settings, first = config["settings"], config["settings"].get("graph")
    if settings.get("directed") is True or (isinstance(first, dict) and first.get("directed")):
        for graph in (event.get("graph", {}) for event in settings.get("schedule") or ()):
            if graph.get("id") in ("lattice-v0", "scale-free-v0"):
                graph["directed"] = False


@step(CONFIG, until=3)
def _keep_the_first_forms_of_two_learners(config: Record) -> None:
    if config["algo"] == "sb3-ppo" and "n_messages" in config["settings"]:
        config["settings"].setdefault("simultaneous", False)
    if config["algo"] == "tabular-q" and config["env"].startswith("naming"):
        config["settings"].setdefault("sees_history", True)


@step(CONFIG, until=3)
def _let_newcomers_reuse_names(config: Record) -> None:
    settings = config["settings"]
    has_newcomers = any(event.get("replace") for event in settings.get("schedule") or ())
    if config["env"].startswith("naming") and settings.get("form") == "speaker" and has_newcomers:
        settings.setdefault("reuse_names", True)


@step(CONFIG, until=3)
def _keep_a_language_models_words(config: Record) -> None:
    """With other words it would pay for its replies again."""
    settings = config["settings"]
    if "language-model" not in (config["algo"], *config.get("seats", {}).values()):
        return
    if "n_candidates" in settings:
        name, count = "word_list", settings["vocab_size"]
    elif settings.get("n_names", 0) > 21 and settings.get("name_list") is None:
        name, count = "name_list", settings["n_names"]
    else:
        return
    syllables = [consonant + vowel for vowel in "aouie" for consonant in "kmtzbvdrlnpsfg"]
    length = next(n for n in itertools.count(1) if len(syllables) ** n >= count)
    words = ["".join(word[::-1]) for word in itertools.islice(itertools.product(syllables, repeat=length), count)]
    settings[name], config["exact"][name] = recorded(name, tuple(words), Encoder())


@step(CONFIG, until=3)
def _name_the_reinforce_of_single_agents(config: Record) -> None:
    """`reinforce` is now the algorithm, which has populations."""
    if config["algo"] == "reinforce" and "populations" not in config["settings"] and "n_dots" not in config["settings"]:
        config["algo"] = "general-reinforce"
    config["seats"] = {seat: _renamed(name) for seat, name in config.get("seats", {}).items()}
    if not config["seats"]:
        del config["seats"]
    elif isinstance(algos := config["settings"]["algos"], dict) and "algos" not in config["exact"]:
        config["settings"]["algos"] = {seat: _renamed(chosen) for seat, chosen in algos.items()}


def _renamed(chosen: Any) -> Any:
    if isinstance(chosen, dict):
        return {**chosen, "algo": _renamed(chosen.get("algo"))}
    return "general-reinforce" if chosen == "reinforce" else chosen


def _has_own_trainer(config: Mapping[str, Any]) -> bool:
    """Return whether the run's learner, which is now an algorithm, had a trainer of its own."""
    return config["algo"] in ("dqn", "reinforce", "gumbel", "batched-dqn") and (
        "populations" in config["settings"] or has_first_trainer(config)
    )


@step(CONFIG, until=3)
def _give_the_algorithms_their_options(config: Record) -> None:
    if not _has_own_trainer(config):
        return
    settings = config["settings"]
    config["code"] = config["code"] or {"trainer": "0.2.0"}  # So that it is not pooled with today's runs.
    if settings.pop("cost_warmup", None) is not None:
        settings.setdefault("entropy_weight", 0.0)
    if "n_candidates" in settings and settings.get("objects") is not None:
        settings["standardize"] = False
    if "dot_noise" in settings:
        settings["action_noise"] = settings.pop("dot_noise")
    if "n_dots" in settings and "samples" in settings:  # It counted a pattern's messages, and now counts its rounds.
        settings["samples"] *= settings.get("drawings", 2)
        settings["batch_size"] += -settings["batch_size"] % settings["samples"]
    if config["algo"] == "dqn" and "samples" not in settings:
        settings["batch_size"] += -settings["batch_size"] % 32


@step(WEIGHTS, until=3)
def _name_the_layers_of_a_batched_dqn(config: Record, arrays: Arrays) -> None:
    settings = config["settings"]
    for key in [key for key in arrays if key.endswith("/weights")] * (config["algo"] == "batched-dqn"):
        rows, sizes = arrays.pop(key), [*settings["hidden_sizes"], settings["n_messages"] * settings["n_actions"]]
        later = sum((before + 1) * after for before, after in itertools.pairwise(sizes))
        for layer, (before, after) in enumerate(itertools.pairwise([(rows.shape[1] - later) // sizes[0] - 1, *sizes])):
            matrix, bias, rows = np.split(rows, [before * after, (before + 1) * after], axis=1)
            for name, part in {"weight": matrix.reshape(-1, after, before), "bias": bias}.items():
                arrays[f"{key.removesuffix('weights')}{2 * layer}.{name}"] = part if len(part) > 1 else part[0]


@step(CHECKPOINT, until=3)
def _go_on_from_the_stacked_weights(config: Record, arrays: Arrays) -> None:
    """The weights and their optimisers are kept. A replay memory fills again."""
    if "trainer/counts" not in arrays:
        return
    arrays["trainer/unlearned"] = unlearned = arrays.pop("trainer/counts")[1]
    arrays["simulation/round"] = np.array(config["position"] - unlearned)
    choices = arrays.get("replay/stored", np.array(0)).ravel()
    for name in [name for name in arrays if name.startswith("replay/")]:
        del arrays[name]
    arrays["replay/stored"] = np.array(0)
    arrays.update({name.replace("steps", "experience"): choices for name in arrays if name.endswith("/steps")})
