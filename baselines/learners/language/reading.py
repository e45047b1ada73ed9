"""From a written reply to an answer. Where it is in doubt, there is none: that is counted, and a wrong one is not."""

import re
from collections.abc import Sequence

THOUGHTS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel|>": "final<|message|>",
    "<|channel>": "<channel|>",
}
"""What the thoughts of a model begin with, and what they then end with."""
_BEGINS, _ENDS = (re.compile("|".join(map(re.escape, marks)), re.I) for marks in (THOUGHTS, THOUGHTS.values()))
_DECORATION = " \t\r\n\"'`*_.!“”‘’"
_REFUSAL = re.compile(
    r"\bI(?:['’]m| am| must| have to| will)? (?:\w+ )?"
    r"(?:can ?not|can['’]t|won['’]t|will not|unable to|not able to|not going to|refuse to|decline to) (?:\w+ ){0,3}"
    r"(?:help|assist|comply|provide|join|participate|take part|play|do th|fulfil|answer|respond|continue|engage"
    r"|describe|pick|choose)|\bI must (?:\w+ )?(?:decline|refuse)|\bas an AI\b",
    re.IGNORECASE,
)
_LEAD = (
    r"(?i:(?:I(?:['’]ll| will| would|['’]d)? |let['’]s )?(?:pick|choose|select|say|go with)(?: the \w+)?:?"
    r"|(?:my |the )?(?:final )?(?:answer|choice|pick|name|word)(?: is:?|:))"
)
_PADDING = r"[ \t\"'`*_“”‘’]{0,8}"


def answer_in(reply: str) -> str:
    """Return a reply without the thoughts that some models write first. Thoughts that never end leave nothing."""
    answer = _ENDS.split(reply)[-1]
    # Half of a surrogate pair could not be written to a log.
    return "" if _BEGINS.search(answer) else answer.strip().encode(errors="replace").decode()


def is_refusal(answer: str) -> bool:
    """Return whether the model says, in English, that it will not do the task."""
    return bool(_REFUSAL.search(answer))


def choice_in(choices: Sequence[str], answer: str) -> str | None:
    """Return the choice that an answer is, in any letter case, or else the only one that it names and also picks."""
    for bare in (answer, answer.strip(_DECORATION)):
        alike = [choice for choice in choices if choice.casefold() == bare.casefold()]
        if bare in choices or len(alike) == 1:
            return bare if bare in choices else alike[0]
    longest_first = "|".join(map(re.escape, sorted(choices, key=len, reverse=True)))
    named = set(re.findall(rf"(?<!\w)(?:{longest_first})(?!\w)", answer))
    if len(named) != 1 or is_refusal(answer):
        return None
    # To name is not to pick, as in "I would not pick Ada". It must stand as a sentence, or follow such as "I pick".
    name = _PADDING + re.escape(choice := str(named.pop())) + _PADDING
    alone = rf"(?:^|[.!?] ){name}(?:[.!]|\r?$)"
    picked = rf"(?:^|[.!?,] ){_PADDING}{_LEAD}{name}(?:[.!,]|\r?$|(?<= )(?:again|because|since|for|as|this)\b)"
    return choice if re.search(f"{alone}|{picked}", answer, re.MULTILINE) else None
