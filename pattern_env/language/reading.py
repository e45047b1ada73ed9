"""Gathers the phrases of a text into a trend, a row of hills and a route from left to right."""

from dataclasses import dataclass, field

from pattern_env.language.lexicon import Kind, Meaning, meanings
from pattern_env.language.vocabulary import CYCLES, PACES

MAX_CHARACTERS = 10_000
"""The longest text that can be drawn."""

_USUAL_COUNT = 3


@dataclass
class Step:
    """A point that the curve reaches, with None for what the text leaves open. Units are the canvas's."""

    direction: int = 0
    """1 if the curve gets there by rising, -1 by falling, 0 if the text does not say."""
    turns: bool = False
    place: float | None = None
    height: float | None = None
    size: float | None = None
    is_sudden: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether it is a move to nowhere in particular, such as "rises"."""
        return not self.turns and not self.is_sudden and self.place is None and self.height is None


@dataclass
class Hills:
    """`count` cycles of one `height` (negative for dips), with the places of the first, the last or all of them."""

    count: int
    height: float
    first: float | None = None
    last: float | None = None
    around: float | None = None


@dataclass
class Reading:
    """All that a text says of a curve."""

    rise: float = 0.0
    """The trend across the canvas, in canvas heights."""
    hills: Hills | None = None
    calmest: float | None = None
    """The place where hills are smallest, if they change."""
    steps: list[Step] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    """The heights before and after a sudden step, as far as they are given."""


def read(text: str) -> Reading:
    """Return what `text` says. Unknown words are skipped."""
    if not isinstance(text, str):
        raise ValueError(f"the description must be a str, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(
            f"the description has {len(text):,} characters, past the limit of {MAX_CHARACTERS:,}: shorten it"
        )
    reader = _Reader()
    for meaning in meanings(text):
        reader.take(meaning)
    return reader.finish()


class _Reader:
    """Takes one phrase at a time. Counts and sizes wait for their noun; places and heights go to the open step."""

    def __init__(self) -> None:
        self._reading = Reading()
        self._start_clause()

    def _start_clause(self) -> None:
        self._subject: Step | Hills | Kind | None = None
        self._count: int | None = None
        self._size: float | None = None
        self._which: float | None = None

    def take(self, meaning: Meaning) -> None:
        kind, value = meaning
        match kind:
            case Kind.PAUSE:
                self._start_clause()
            case _ if self._subject is Kind.ASIDE:
                pass
            case Kind.ASIDE:
                self._subject = kind
            case Kind.JUMP if isinstance(self._subject, Step) and self._subject.direction:
                self._subject.is_sudden = True
            case Kind.LEVELS if any(step.is_sudden for step in self._reading.steps):
                self._subject = kind
            case Kind.HEIGHT if self._subject is Kind.LEVELS:
                self._reading.levels.append(value)
            case Kind.COUNT:
                self._count = int(value)
            case Kind.WHICH:
                self._which = value
            case Kind.GROWTH:
                self._reading.calmest = value
            case Kind.TREND:
                self._reading.rise, self._subject = value * (self._size or PACES["steadily"]), Kind.TREND
            case Kind.SIZE:
                self._take_size(value)
            case Kind.CYCLES:
                self._take_cycles(value)
            case Kind.TIMES if self._count:
                self._repeat(self._count)
            case Kind.MOVE | Kind.TURN:
                self._take_move(int(value), turns=kind is Kind.TURN)
            case Kind.EDGE:
                self._add(Step(place=value))
            case Kind.PLACE:
                self._take_place(value)
            case Kind.HEIGHT:
                self._take_height(value)

    def finish(self) -> Reading:
        reading = self._reading
        bare = [step for step in reading.steps if step.is_bare]
        # One "rises" sums up the whole curve, unless it is a leg between others.
        if len(bare) == 1 and (bare[0] is reading.steps[0] or sum(bool(s.direction) for s in reading.steps) == 1):
            reading.rise = reading.rise or bare[0].direction * (bare[0].size or PACES["steadily"])
            reading.steps.remove(bare[0])
        return reading

    def _add(self, step: Step) -> None:
        self._reading.steps.append(step)
        self._subject, self._size, self._count = step, None, None

    def _take_size(self, size: float) -> None:
        if self._subject is Kind.TREND:
            self._reading.rise = size if self._reading.rise > 0 else -size
        elif isinstance(self._subject, Step) and self._subject.direction:
            self._subject.size = size
        self._size = size

    def _take_cycles(self, height: float) -> None:
        direction = 1 if height > 0 else -1
        if self._count is None and self._reading.hills:
            self._take_move(direction, turns=True)
        elif self._count != 0:
            if self._size and self._size < CYCLES["small hills"]:
                height = direction * min(abs(height), CYCLES["small hills"])
            self._subject = self._reading.hills = Hills(self._count or _USUAL_COUNT, height)
            self._count = None

    def _repeat(self, count: int) -> None:
        self._reading.hills = self._reading.hills or Hills(count, CYCLES["hills"])
        self._reading.hills.count = count

    def _take_move(self, direction: int, *, turns: bool) -> None:
        step = self._subject
        if self._which is not None and self._reading.hills and turns:
            return  # "the first hill" is one of those already counted.
        if turns and self._count and not self._reading.hills:
            self._take_cycles(direction * CYCLES["hills"])  # After a count, "peaks" is a noun.
        elif isinstance(step, Step) and step.direction == direction:
            step.turns |= turns  # "climbs up to a peak" is one step.
        elif isinstance(step, Step) and not step.direction and step.place not in (0, 1):
            step.direction, step.turns = direction, turns  # "halfway it dips".
        else:
            self._add(Step(direction, turns, size=self._size))

    def _take_place(self, place: float) -> None:
        hills, subject = self._reading.hills, self._subject
        if hills and self._which == 0:
            hills.first = place
        elif hills and self._which == 1:
            hills.last = place
        elif isinstance(subject, Hills):
            subject.around = place
        elif not isinstance(subject, Step):
            self._add(Step(place=place))
        elif subject.place is None:
            subject.place = place
        elif subject.place in (0, 1) and subject.height is None and place == 0.5:
            subject.height = place  # "starts in the middle".

    def _take_height(self, height: float) -> None:
        if not isinstance(self._subject, Step):
            self._add(Step(height=height))
        elif self._subject.height is None:
            self._subject.height = height
        elif self._subject.place is not None:
            self._add(Step(height=height))
