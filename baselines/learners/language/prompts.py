"""From a game's question to a prompt."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Text

from netcomm_env import Config, Game
from netcomm_env.core.options import unknown
from netcomm_env.core.words import Question, check_choices

TEMPLATE = "{rules}\n\n{memory}\n\n{observation}\n\n{request}"
FIELDS = ("role", "rules", "memory", "observation", "request", "choices", "so_far")
MAX_CHOICES = 1025
_FIELD = re.compile(r"\{(\w+)\}(\n\n)?", re.ASCII)


def prompt_of(
    template: str, role: str, question: Question, memory: Sequence[str], choices: Sequence[str], so_far: Sequence[str]
) -> str:
    """Fill in `template`. It is read once, so braces in a name or a message stay as they are."""
    listed = ("; " if any("," in choice for choice in choices) else ", ").join(choices)
    request = [f"So far you have picked: {' '.join(so_far)}."] * bool(so_far) + [question.request]
    request += [f"The choices are: {listed}. Answer with one choice and nothing else."] * bool(choices)
    values = {
        "role": role,
        "rules": question.rules,
        "memory": "\n".join(["Your earlier turns, oldest first:", *memory]) if memory else "",
        "observation": question.observation,
        "request": " ".join(filter(None, request)),
        "choices": listed,
        "so_far": " ".join(so_far),
    }

    def fill(field: re.Match[str]) -> str:
        is_empty_paragraph = not values[field[1]] and template[: field.start()][-1:] in ("", "\n")
        return "" if is_empty_paragraph else values[field[1]] + (field[2] or "")

    return _FIELD.sub(fill, template)


def template_for(template: Any, role: str) -> str:
    """Return a role's template, given the option: None, one text, or a table by role."""
    chosen: str | None = template.get(role) if isinstance(template, Mapping) else template
    return TEMPLATE if chosen is None else chosen


def ask_game(game: Game, role: str, observation: Any) -> tuple[Question, list[Sequence[str]]]:
    """Return the game's question, and the choices for each entry of its answer; none if the reply is free."""
    question, source = game.in_words(role, observation), f"{type(game).__name__}.in_words"
    if not isinstance(question, Question):
        raise ValueError(f"{source} must return a netcomm_env.Question, not {question!r:.60}")
    space = (actions := game.action_batches[game.roles.index(role)]).space
    if not len(question.choices):
        if question.read is None and not isinstance(space, Text):
            raise ValueError(f"{source} must give the {role} choices, or a function that can read a reply")
        return question, []
    is_one_list = isinstance(space, Discrete) and question.read is None
    entries: list[Any] = [question.choices] if is_one_list else list(question.choices)
    if any(isinstance(words, str) or not len(words) for words in entries):
        raise ValueError(f"{source} must give the {role} a list of choices for each entry of its answer")
    if (most := max(map(len, entries))) > MAX_CHOICES:
        raise ValueError(f"a prompt lists at most {MAX_CHOICES:,} choices, and the {role} has {most:,}")
    if question.read is None:
        if actions.is_continuous or not isinstance(space, Discrete | MultiDiscrete | Dict):
            raise ValueError(f"the {role}'s actions are a {type(space).__name__}, so {source} must give read too")
        if list(map(len, entries)) != actions.counts:
            raise ValueError(f"{source} must give the {role} one word for each action of {space}")
    for words in entries:
        check_choices(f"the choices of {source}", words)
    return question, entries


def blank_observation(game: Game, role: str) -> Any:
    """Return the observation of `role` that says nothing."""
    observations = game.observation_batches[game.roles.index(role)]
    return observations.member(observations.blank(1), 0)


def check_game(config: Config[Any], options: Any) -> None:
    """Refuse, before any call is paid for, a game that cannot be put in words or a template that does not fit it."""
    game, template = config.game, options.template
    for role in template if isinstance(template, Mapping) else ():
        if role not in game.roles:
            raise ValueError(f"template has an {unknown('role', role, game.roles)}")
    templates = [template_for(template, role) for role in game.roles]
    for text in templates:
        if not isinstance(text, str) or not _FIELD.search(text):
            raise ValueError(f"template must be the prompt's text, with fields such as {{rules}}, not {text!r:.60}")
        for name, _ in _FIELD.findall(text):
            if name not in FIELDS:
                raise ValueError(f"template has an {unknown('field', name, FIELDS)}")
    if game.one_agent_per_node:
        blank = blank_observation(game, game.roles[0])
        if len(set(templates)) > 1 or game.in_words(game.roles[0], blank) != game.in_words(game.roles[1], blank):
            raise ValueError(
                f"an agent of {type(game).__name__} plays both roles and knows its turn only by its observation: "
                "give both roles the same template, and the same in_words"
            )
