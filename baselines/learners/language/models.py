"""What a model is to an agent, and the simplest kind: the user's own function."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from typing_extensions import override

from baselines.learners.language.keys import without_keys
from baselines.learners.language.options import LanguageOptions
from baselines.runs.learner import imported_code

CUT_OFF, REFUSAL, FILTERED, BROKEN_OFF = "cut off by max_tokens", "a refusal", "filtered", "broken off"


class Reply(NamedTuple):
    """What one call gave."""

    text: str = ""
    fault: str | None = None
    """Why the text is no whole reply, if the model or its server says so."""
    scores: list[float] | None = None
    """The log probability of each choice, in the prompt's order, if they were scored."""


class Model:
    """Writes replies and, if it `can_score`, gives the probabilities of choices."""

    can_score = False

    def write(self, prompt: str, temperature: float, seed: int) -> Reply:
        """Return the model's own words."""
        raise NotImplementedError

    def score(self, prompt: str, choices: Sequence[str]) -> Reply:
        """Return the `scores` of `choices`."""
        raise NotImplementedError


class Function(Model):
    """A function from a prompt to a reply."""

    def __init__(self, options: LanguageOptions) -> None:
        self._function = imported_code("model", options.model)

    @override
    def write(self, prompt: str, temperature: float, seed: int) -> Reply:
        reply = self._function(prompt)
        if not isinstance(reply, str | None):
            raise ValueError(f"the function that is the model must return text, not a {type(reply).__name__}")
        return Reply(without_keys(reply or ""))


def load_model(options: LanguageOptions) -> Model:
    """Return the model that `options` name. Only its own library is imported."""
    if options.is_function:
        return Function(options)
    kind = "local:Local" if options.url is None else "server:Server"
    model: Model = resolve_name(f"{__package__}.{kind}")(options)
    return model
