"""The agent: it puts each observation to a model in words, and remembers how its turns went."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np

from baselines.agent import Seat, Served
from baselines.learners.language.models import Model, Reply
from baselines.learners.language.options import LanguageOptions
from baselines.learners.language.prompts import ask_game, blank_observation, prompt_of, template_for
from baselines.learners.language.reading import answer_in, choice_in, is_refusal
from baselines.learners.language.replies import Replies
from netcomm_env import Game, Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.masks import legal_values, random_action
from netcomm_env.core.spaces import Batches
from netcomm_env.core.words import Question


@dataclass(frozen=True)
class _Fixed:
    """The parts of an agent that never change, and that its copies share."""

    name: str
    role: str
    game: Game
    actions: Batches
    options: LanguageOptions
    model: Model

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class LanguageAgent(Served):
    """A language model in one seat. Its weights never change: it learns only from the turns that a prompt retells."""

    service: Replies

    def __init__(self, seat: Seat, options: LanguageOptions) -> None:
        others = (peer.service for peer in seat.peers.values() if isinstance(peer, LanguageAgent))
        self.service, self.explore, self._rng = next(others, None) or Replies(), True, seat.rng
        game, role = seat.config.game, seat.roles[0]
        actions = game.action_batches[game.roles.index(role)]
        game.in_words(role, blank_observation(game, role))  # A refusal is to come before a model is loaded or paid.
        self._fixed = _Fixed(seat.name, role, game, actions, options, self.service.model(options, seat.name, role))
        self._memory: list[str] = []
        self._written: dict[str, str] = {}
        """Its free replies in the round at play, by what it saw."""
        self._this_round: list[str] = []
        """Its turns in the round at play, if it has several."""
        self._has_several_turns = len(game.turns) > len(game.roles)
        if self._has_several_turns:
            self.start_round = self._forget_round

    def act(self, observation: Any) -> Any:
        """Return an action: one call for a free reply, or one for each entry that has choices."""
        question, entries = ask_game(self._fixed.game, self._fixed.role, observation)
        action = self._choose(question, entries, observation)
        if self._has_several_turns:
            self._this_round.append(self._retold(question, entries, action))
        return action

    def learn(self, transition: Transition) -> None:
        """Remember a turn: what was seen, the answer that counted, and the reward."""
        question, entries = ask_game(self._fixed.game, self._fixed.role, transition.observation)
        self._memory.append(
            f"{self._retold(question, entries, transition.action)} You got {transition.reward:.3g} points."
        )
        recall = question.recall if self._fixed.options.recall is None else self._fixed.options.recall
        del self._memory[: max(0, len(self._memory) - recall)]
        if transition.round_ended:
            self._written.clear()

    def state(self) -> dict[str, Array]:
        """Return the turns that it remembers, as one text, whose shape never changes."""
        return {"memory": np.array([json.dumps(self._memory)], object)}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        self._memory = json.loads(state["memory"][0])

    @property
    def _temperature(self) -> float:
        options = self._fixed.options
        return float((options.request or {}).get("temperature") or options.temperature) if self.explore else 0.0

    def _forget_round(self) -> None:
        self._this_round, self._written = [], {}

    def _retold(self, question: Question, entries: list[Sequence[str]], action: Any) -> str:
        if entries and question.read is None:
            places = self._fixed.actions.entries(action) - np.ravel(self._fixed.actions.low)
            answer = " ".join(words[place] for words, place in zip(entries, places, strict=True))
        else:
            answer = self._written.get(question.observation, "(nothing that could be used)")
        return f"- {question.observation} You answered: {answer}."

    def _choose(self, question: Question, entries: list[Sequence[str]], observation: Any) -> Any:
        actions = self._fixed.actions
        if not entries or (question.read and not self._fixed.model.can_score):
            return self._write(replace(question, request=question.written_request or question.request), observation)
        picked, masks = list[str](), {} if question.read else legal_values(actions, observation)
        for place, words in enumerate(entries):
            picked.append(self._pick(question, [*compress(words, masks[place])] if place in masks else words, picked))
        if question.read is None:
            places = [list(words).index(word) for words, word in zip(entries, picked, strict=True)]
            return actions.from_entries(np.ravel(actions.low) + places)
        if (action := self._read(question, " ".join(picked), None)) is None:
            raise ValueError(f"the read of {type(self._fixed.game).__name__} makes no action of its choices {picked}")
        return action

    def _pick(self, question: Question, words: Sequence[str], so_far: Sequence[str]) -> str:
        if len(words) == 1:
            return words[0]
        shuffled = [str(words[place]) for place in self._rng.permutation(len(words))]  # Models favour the first.

        def read(reply: Reply, seed: int) -> str | None:
            if reply.scores is None:
                return choice_in(shuffled, answer_in(reply.text))
            noise = np.random.default_rng(seed).gumbel(size=len(shuffled))  # The best is then a draw from the softmax.
            return shuffled[int(np.argmax(np.array(reply.scores) + self._temperature * noise))]

        # The first of a shuffled list is a uniform choice.
        return str(self._call(question, shuffled, so_far, read) or shuffled[0])

    def _write(self, question: Question, observation: Any) -> Any:
        action = self._call(question, [], [], lambda reply, _: self._read(question, answer_in(reply.text), observation))
        if action is not None:
            return action
        actions = self._fixed.actions
        if not actions.is_bounded:
            return actions.member(actions.blank(1), 0)
        return random_action(actions, observation, self._rng)

    def _read(self, question: Question, text: str, observation: Any) -> Any:
        """Return the action that a free answer stands for, or None. One that `observation` forbids is none."""
        actions = self._fixed.actions
        if is_refusal(text):
            return None
        try:
            action = text and (question.read(text) if question.read else text)
            action = actions.member(actions.checked_one(action), 0) if text and action is not None else None
        except ValueError:  # Such as that of `float`, or an action outside its space.
            return None
        for place, legal in legal_values(actions, observation).items() if action is not None else ():
            if not legal[int(actions.entries(action)[place] - np.ravel(actions.low)[place])]:
                return None
        if (self.explore or self._has_several_turns) and action is not None:
            self._written[question.observation] = " ".join((action if actions.is_text else text).split()).rstrip(".")
        return action

    def _call(
        self, question: Question, choices: list[str], so_far: Sequence[str], read: Callable[[Reply, int], Any]
    ) -> Any:
        fixed, model = self._fixed, self._fixed.model
        template = template_for(fixed.options.template, fixed.role)
        prompt = prompt_of(template, fixed.role, question, [*self._memory, *self._this_round], choices, so_far)
        # The seed tells this call from another with the same prompt, and a resumed run draws the same one.
        seed = int(self._rng.integers(2**31))
        call = {"agent": fixed.name, "test": not self.explore, "seed": seed, "prompt": prompt, "choices": choices}
        if choices and model.can_score:
            ask = partial(model.score, prompt, choices)
        else:
            ask = partial(model.write, prompt, self._temperature, seed)
        return self.service.answer(call, ask, lambda reply: read(reply, seed))
