"""The explorer: one page, made from a run's folder alone, that shows what its agents say."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import networkx as nx
import numpy as np

from baselines.folders.behaviour import as_json, codes_of, dialects_of, text_of
from baselines.folders.files import write_whole
from baselines.folders.layout import EXPLORER, Run, headlines_of
from netcomm_env.measures.pictures import GraphPicture


def write_explorer(run: Run) -> Path:
    """Write `explorer.html` in a run's folder, and return its path."""
    assert run.folder is not None
    sample, founders = run.behaviour(), dict[int, list[Any]]()
    for point in reversed(sample["points"]):  # So that the final dialects come first, and keep their letters.
        point["codes"], point["texts"] = [], [text_of(thing) for thing in point["things"]]
        for number, exchange in enumerate(sample["exchanges"]):
            codes = codes_of(point, exchange)
            dialects = dialects_of(point, codes, founders.setdefault(number, []))
            verdicts = {node: [dialects.get(node), code.has_code, code.is_erratic] for node, code in codes.items()}
            point["codes"].append(verdicts)
    for society in (societies := [point["society"] for point in sample["points"] if "society" in point])[::-1]:
        is_alike = society is not societies[-1] and society["nodes"] == societies[-1]["nodes"]
        society["places"] = societies[-1]["places"] if is_alike else _places(society)
    title = f"{run.config['env']}, {run.config['algo']}, seed {run.config['seed']}"
    title += f", {count} generations" if (count := run.config["settings"].get("generations") or 1) > 1 else ""
    # No text can end the element that holds the data, since its every < is written as an escape.
    data = as_json(sample | {"curve": _curve(run, sample)}).decode().replace("<", "\\u003c")
    templates = jinja2.Environment(loader=jinja2.PackageLoader("baselines.explorer", "."), autoescape=True)
    texts = {"title": title, "channel": _channel(run, sample), "notes": run.summary.get("notes", [])}
    page = templates.get_template("page.html").render(data=data, **texts)
    write_whole(run.folder / EXPLORER, page.encode())
    return run.folder / EXPLORER


def _channel(run: Run, sample: Mapping[str, Any]) -> str:
    """Say whether messages matter, which a dictionary cannot show."""
    noise, gain = run.config["settings"].get("message_noise"), run.metrics.get("channel_gain", math.nan)
    if noise == 1:
        return "This run is muted: all that agents hear is noise, whatever was said."
    cost = f"Channel gain: scrambling the final messages costs {gain:z.2f} in {sample['score_name']}."
    return (f"The channel's noise is {noise:g}. " if noise else "") + (cost if math.isfinite(gain) else "")


def _places(society: Mapping[str, Any]) -> Any:
    """Return where each node is drawn, within the unit square: shape (nodes, 2)."""
    numbers = {node: number for number, node in enumerate(society["nodes"])}
    graph = nx.empty_graph(len(numbers))
    graph.add_edges_from((numbers[a], numbers[b]) for a, b in society["edges"])
    if nx.is_connected(graph) and len(graph) > 2:
        places = GraphPicture(graph).positions
    else:
        places = nx.circular_layout([node for part in nx.connected_components(graph) for node in sorted(part)])
    points = np.array([places[node] for node in graph], float) * [1, -1]
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.5 + points / max(np.ptp(points, axis=0).max(), 1e-9)


def _curve(run: Run, sample: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the run's leading metric that has a curve, if possible one with a known chance level."""
    numbers, measured = run.summary.get("key_numbers", {}), sample.get("chance", {})
    curves = []
    for name in (name for name in [*numbers, *headlines_of(run)] if name in run.curves and "gain" not in name):
        about = numbers.get(name, {})
        is_exact = about.get("chance") is not None
        chance = about["chance"] if is_exact else measured.get(name.removeprefix("greedy_"))
        known = [pair for pair in zip(run.curves["round"], run.curves[name], strict=True) if math.isfinite(pair[1])]
        curve = {"name": name, "meaning": about.get("meaning"), "chance": chance, "is_exact": is_exact, "points": known}
        if known:
            curves.append(curve)
    return min(curves, key=lambda curve: (curve["chance"] is None, not curve["is_exact"]), default=None)
