"""Task and Talk (Kottur, Moura, Lee and Batra, 2017): find out two things about an object by asking."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Space

from netcomm_env import Game, Gloss, Meaning, Question, Rounds, made_up_words, option, register

ATTRIBUTES = {
    "colour": ("red", "green", "blue", "purple"),
    "shape": ("square", "triangle", "circle", "star"),
    "style": ("dotted", "solid", "filled", "dashed"),
}
NAMES, WORDS = np.array([*ATTRIBUTES]), np.array([*ATTRIBUTES.values()])
OBJECTS = np.array([*itertools.product(range(4), repeat=3)])
TASKS = np.array([*itertools.permutations(range(3), 2)])


class Dialogue(Game):
    """An asker questions a keeper about an object, and then names two of its attributes.

    The keeper sees the object, and the asker which attributes it is to name. Both get 1 if both values are right.
    The mask leaves the asker only its `message` while it asks, and only its two guesses at the last turn.
    """

    n_questions: int = option(16, "Number of the asker's tokens.", low=1, high=1024)
    n_answers: int = option(16, "Number of the keeper's tokens.", low=1, high=1024)
    n_exchanges: int = option(2, "Questions in a round, each with its answer.", low=1, high=16)
    held_out: float = option(0.2, "Share of the 64 objects that training never shows.", low=0, high=0.5)
    split: Literal["train", "held_out"] = option("train", "Which objects are dealt.")
    max_cycles: int = option(1, "Rounds in an episode.", low=1)

    terminates, score_name = True, "success"

    @cached_property
    def turns(self) -> tuple[str, ...]:
        return ("asker", "keeper") * self.n_exchanges + ("asker",)

    @cached_property
    def messages(self) -> range:
        return range(2 * self.n_exchanges)

    @cached_property
    def objects(self) -> Any:
        """The values of the objects that are dealt, shape (objects, 3). The same ones are held out under any seed."""
        unseen, seen = np.split(np.random.default_rng(0).permutation(OBJECTS), [round(64 * self.held_out)])
        return seen if self.split == "train" else unseen

    def check(self) -> None:
        if not len(self.objects):
            raise ValueError(f"held_out={self.held_out:g} is none of the 64 objects: raise it, or leave split as it is")

    def observation_space(self, role: str) -> Space[Any]:
        exchange = Discrete(self.n_exchanges + 1)
        if role == "keeper":
            return Dict(object=MultiDiscrete([4] * 3), heard=Discrete(self.n_questions))
        mask = Dict(message=MultiBinary(self.n_questions), first=MultiBinary(4), second=MultiBinary(4))
        return Dict(task=Discrete(len(TASKS)), heard=Discrete(self.n_answers), exchange=exchange, action_mask=mask)

    def action_space(self, role: str) -> Space[Any]:
        if role == "keeper":
            return Discrete(self.n_answers)
        return Dict(message=Discrete(self.n_questions), first=Discrete(4), second=Discrete(4))

    def deal(self, rng: np.random.Generator, count: int) -> dict[str, Any]:
        return {"object": rng.choice(self.objects, count), "task": rng.integers(len(TASKS), size=count)}

    def observe(self, turn: int, rounds: Rounds) -> dict[str, Any]:
        heard = rounds.heard[turn - 1] if turn else np.zeros(len(rounds), int)
        if self.turns[turn] == "keeper":
            return {"object": rounds["object"], "heard": heard}
        used = ["message"] if turn in self.messages else ["first", "second"]
        sizes = {"message": self.n_questions, "first": 4, "second": 4}
        mask = {key: np.tile((np.arange(n) == 0) | (key in used), (len(rounds), 1)) for key, n in sizes.items()}
        return {
            "task": rounds["task"],
            "heard": heard,
            "exchange": np.full(len(rounds), turn // 2),
            "action_mask": mask,
        }

    def answers(self, turn: int, rounds: Rounds) -> dict[str, Any] | None:
        if turn in self.messages:
            return None
        first, second = np.take_along_axis(rounds["object"], TASKS[rounds["task"]], axis=1).T
        return {"first": first, "second": second}

    def score(self, rounds: Rounds) -> Any:
        right: Any = self.answers(len(self.turns) - 1, rounds)
        return np.all([rounds.actions[-1][key] == right[key] for key in right], axis=0)

    def rewards(self, rounds: Rounds) -> list[Any]:
        return [self.score(rounds)] * 2

    def tests(self) -> dict[str, Self]:
        held_out = {"held_out_": self.changed(split="held_out")} if round(64 * self.held_out) else {}
        return {"": self.changed(split="train"), **held_out}

    def check_run(self) -> None:
        if self.split != "train":
            raise ValueError("a run trains on the training objects and is tested on both parts: leave split as it is")

    def metrics(self, rounds: Rounds) -> dict[str, float]:
        return {"success": self.score(rounds).mean()}

    def metric_meanings(self) -> Mapping[str, Meaning]:
        return {
            "success": Meaning("share of rounds in which both values are named", chance=1 / 16),
            "held_out_success": Meaning("the same for objects that training never showed", chance=1 / 16),
        }

    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        task, heard = TASKS[rounds["task"]].T, {"after hearing": rounds.heard[turn - 1]} if turn else {}
        if self.turns[turn] == "keeper":
            return Gloss(dict(zip(ATTRIBUTES, WORDS[range(3), rounds["object"]].T, strict=True)) | heard)
        if turn in self.messages:
            return Gloss({"task": NAMES[task[0]] + " and " + NAMES[task[1]], **heard})
        return Gloss(
            {key: WORDS[wanted, rounds.actions[-1][key]] for key, wanted in zip(("first", "second"), task, strict=True)}
        )

    def in_words(self, role: str, observation: Any) -> Question:
        words = made_up_words(self.n_questions + self.n_answers)
        questions, answers = words[: self.n_questions], words[self.n_questions :]
        rules = (
            f"You are the {role} in a game for two. Only the keeper sees an object, and only the asker knows which two "
            f"of its attributes are wanted. The asker puts {self.n_exchanges} questions and gets an answer to each, "
            "all in made-up words. If it then names both values, you both get 1 point."
        )
        if role == "keeper":
            values = ", ".join(WORDS[range(3), observation["object"]])
            seen = f"The object is {values}. You are asked: {questions[observation['heard']]}."
            return Question(rules, seen, "Pick your answer.", answers)
        task = TASKS[observation["task"]]
        seen = f"You are to name the {' and the '.join(NAMES[task])}."
        seen += f" The answer is: {answers[observation['heard']]}." if observation["exchange"] else ""
        request = "Pick your question." if observation["exchange"] < self.n_exchanges else "Pick the next value."
        return Question(rules, seen, request, [questions, *WORDS[task].tolist()])


register("dialogue", Dialogue)
