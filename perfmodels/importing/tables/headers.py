"""What the words of one column's header say: its role, its unit, and the kernel that it names."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from perfmodels.common.units import seconds_in
from perfmodels.importing.tables import vocabulary
from perfmodels.importing.tables.numbers import number, scale_of
from perfmodels.importing.tables.vocabulary import DERIVED_WORDS, STATISTICS, TIME_WORDS, Role, Statistic

# Words end at blanks and punctuation, and where the case changes: timeMs, GPUTime.
_WORD = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?[0-9]*|(?:[A-Z]|[^\W\d_A-Z])[^\W\d_A-Z]*[0-9]*|[0-9]+")
_BRACKETS = re.compile(r"[(\[]\s*(?:in )?([^()\[\]]{1,20})[)\]]")
_DIGIT_IN_BRACKETS = re.compile(r"[(\[][^)\]]*\d")
_BYTES = re.compile(r"[kmgt]i?b|b|bytes?", re.IGNORECASE)
_ENDS_IN_BYTES = re.compile(r"[ _]([kmgt]i?b)$", re.IGNORECASE)
_PER_CALL = re.compile(r"(?:/|[ _]per[ _])(?:op|call|iter|iteration|run|rep|loop)(?![a-z])", re.IGNORECASE)
_DENOMINATOR = re.compile(r"(?:/|\bper\b|_per_)(.*)", re.IGNORECASE)
_REPEAT = re.compile(r"(?:run|trial|rep|repeat|repetition|sample|try|attempt|measurement|iter|iteration|time|t|r)\d+")
# The ways to end a header with what its sizes are counted in: n (millions), n [k], n_k, n x1000.
_MULTIPLE = re.compile(
    rf"(?i:[ _(\[]+(?:in[ _])?(?P<word>{'|'.join(vocabulary.MULTIPLES)})s?\b[\w ]*[)\]]?)$"
    r"|[(\[](?:in )?(?P<bracketed>[kKMG]i?)[)\]]$"
    r"|(?<=\b[nN])[ _](?P<bare>[kKM]i?)$"
    r"|(?:[(\[] ?(?:in |[xX×*/] ?)?|[ _][xX×*] ?|/ ?)(?P<number>[12][\d,.^*eE]{2,12})s?[)\]]?$"
)
_PREFIXES = {"m": "mill?i", "u": r"micro|[µμ]|\$?\\(?:text)?mu\$?|&micro;|&mu;", "n": "nano"}
_SECONDS = r"[ _.-]?(?:se[ckg][ou]nd[a-z]{0,2}|secs?|s)(?![a-z])"
_FUNCTIONS = frozenset(["log", "log2", "log10", "ln", "sqrt", "inverse", "squared"])
_FUNCTION = re.compile(
    r"(?i)\b(?:log\d*|ln|sqrt) ?\(|\b(?:log2|log10|ln|inverse)[ _](?:of[ _])?(?:run)?t|^log[ _]time|\(log\d*\)|squared"
)
# What stands beside a unit and is no name: an operator, or a power of ten by itself.
_SCALING = re.compile(r"\de-\d|\b10\^|(?:^|[ _(\[/])[xX×*] ?10|^[(\[ ]*10+[)\] ]*$|\b10-\d")
_SI_PREFIXES = frozenset(["femto", "pico", "centi", "deci", "deca", "hecto", "kilo", "mega", "mili", "mikro", "mu"])
_SEPARATORS = " _-./:,;([="
_FILLERS = {*TIME_WORDS, *vocabulary.GENERIC_WORDS, *STATISTICS, "cpu", "gpu", "user", "unit"}
_AXIS = re.compile(r"(?P<first>\d{1,15}) (?P<behind>[^\W\d_]+)|(?P<before>[^\W\d_]+) ?= ?(?P<last>\d{1,15})")
_UNIT_IN_TITLE = re.compile(r"(?:\bin |[(\[]|\bunits?: ?)([^\W\d_]{2,12})\b", re.IGNORECASE)

_LONGEST_HEADER = 300  # characters that are looked at
_LONGEST_TITLE = 2000
_LARGEST_MULTIPLE = 1e19


@dataclass(frozen=True)
class Heading:
    """What a header says. The examples are for `gemm mean time (ms)`."""

    role: Role = Role.UNKNOWN
    unit: float | None = None
    """The length in seconds of the unit of time that it states: 0.001."""
    statistic: Statistic = Statistic.NONE
    stem: str = ""
    """The header without its unit, its statistic and words such as "time". It is the kernel's name, if any: gemm."""
    label: str = ""
    """The header without its unit and words such as "time": gemm mean."""
    bracket: str = ""
    """The unit as it is written, which for a size may be `KiB`."""
    words: frozenset[str] = frozenset()
    """All its words, in lower case."""
    factor: float = 1
    """What a size is counted in, as in `n (millions)`."""

    @property
    def counts_bytes(self) -> bool:
        return bool(self.words & {"bytes", "nbytes"} or _BYTES.fullmatch(self.bracket))

    @property
    def is_generic(self) -> bool:
        """Whether it names no kernel, as `wall time`."""
        return all(word.lower() in vocabulary.GENERIC_WORDS for word in _WORD.findall(self.stem))


@lru_cache(maxsize=4096)
def heading(header: str) -> Heading:
    """What a header says of its column, by its words alone.

    Example:
        >>> says = heading("gemm mean time (ms)")
        >>> says.role.value, says.unit, says.statistic.value, says.stem
        ('time', 0.001, 'mean', 'gemm')
    """
    multiple = _MULTIPLE.search(header[:_LONGEST_HEADER])
    if multiple and (factor := _factor(multiple)) > 1:
        rest = _interpret(header[: multiple.start()])
        # A bare k, as in top_k, is a multiple only behind a size.
        if rest.role is Role.SIZE or (rest.role is Role.UNKNOWN and not multiple["bare"]):
            return replace(rest, stem=header, label=header, factor=factor)
    return _interpret(header)


def axis_in(header: str) -> tuple[str, float] | None:
    """The setting and its value in a header such as `4 threads` or `n = 100`."""
    found = _AXIS.fullmatch(header)
    if found is None:
        return None
    word = (found["behind"] or found["before"]).lower()
    return ("threads" if word == "thread" else word), float(found["first"] or found["last"])


def unit_in_title(title: str) -> str | None:
    """The one unit of time that a title gives, as in `Timings (ms)` or `all times in seconds`."""
    words = _UNIT_IN_TITLE.findall(title[-_LONGEST_TITLE:])
    units = {seconds_in(word): word for word in words if seconds_in(word) and word.lower() != "min"}
    return next(iter(units.values())) if len(units) == 1 else None


def _factor(multiple: re.Match[str]) -> float:
    """What a match of `_MULTIPLE` multiplies the sizes by."""
    if multiple["word"]:
        return vocabulary.MULTIPLES.get(multiple["word"].lower(), 1)
    if prefix := multiple["bracketed"] or multiple["bare"]:
        scale = scale_of(prefix)
        return scale.factor if scale else 1
    given = number(multiple["number"])
    if given is None:
        return 1
    factor = float(given.digits.replace(".", "") if given.doubtful else given.digits)
    return factor if factor < _LARGEST_MULTIPLE else 1


class _Header:
    """A header cut into words, with any unit in brackets set aside."""

    def __init__(self, header: str) -> None:
        self.text = _normalised(header)
        self.bracket = ""
        for brackets in _BRACKETS.finditer(self.text):
            inner = brackets[1].strip().rstrip(".")
            if seconds_in(inner) or _BYTES.fullmatch(inner):
                self.bracket = inner
                self.text = self.text.replace(brackets[0], " ")
                break
        self.unit = seconds_in(self.bracket)
        self._spans = list(_WORD.finditer(self.text))
        self.words = [span[0].lower() for span in self._spans]
        if not self.bracket and len(self.words) > 1 and (in_bytes := _ENDS_IN_BYTES.search(self.text)):
            self.bracket = in_bytes[1]
            self.words = [word.lower() for word in _WORD.findall(self.text[: in_bytes.start()])]
        self.word_set = frozenset(self.words)
        self.says_time = bool(self.word_set & TIME_WORDS) or self.words == ["t"]

    def around(self, position: int) -> tuple[str, str]:
        """The text before a word, and that after it."""
        start, end = self._spans[position].span()
        return self.text[:start], self.text[end:]

    def without(self, positions: set[int]) -> str:
        """The text without the words at these positions."""
        text = self.text
        for position in sorted(positions, reverse=True):
            span = self._spans[position]
            text = text[: span.start()].rstrip(" _-.") + text[span.end() :]
        return re.sub(r"\(\s*\)|\[\s*\]", "", text).strip(" _-./,:")


def _normalised(header: str) -> str:
    """The header without "per call", and with one spelling for terms of two words."""
    text = _PER_CALL.sub("", " ".join(header[:_LONGEST_HEADER].split()))
    for letter, prefix in _PREFIXES.items():
        text = re.sub(rf"(?i)(?:{prefix}){_SECONDS}", f" {letter}s", text)
    text = re.sub(r"(?i)(?<![a-z])se[ckg][ou]nd(?:en|es|os|er|i|y)(?![a-z])", "seconds", text)
    text = re.sub(r"^X\.(?=\w)", "", text)  # R writes that for a leading #
    text = re.sub(r"(?i)(std|standard)[ ._-]{0,2}dev(?:iation)?\.?", "stddev", text)
    text = re.sub(r"(?i)^gen (?=[012]$)", "gen", text)  # .NET's garbage collections
    return re.sub(r"(?i)speed[ _-]up", "speedup", text)


def _interpret(text: str) -> Heading:
    header = _Header(text)
    derived = Heading(Role.DERIVED, stem=text, label=text, words=header.word_set)
    if _is_function_of_time(header):
        return derived
    if role := _stated_role(header):
        return Heading(
            role, stem=text, label=text, bracket="" if header.unit else header.bracket, words=header.word_set
        )
    if _has_other_unit(header):
        return derived

    unit, time_words = _unit_and_time_words(header)
    others = [position for position in range(len(header.words)) if position not in time_words]
    other_words = [header.words[position] for position in others]
    if _names_other_quantity(header, unit, other_words):
        return derived
    if _role_of_words(other_words) is Role.REMARK:
        return Heading(Role.REMARK, label=text, words=header.word_set)

    label = header.without(time_words)
    if unit and not _leaves_unit_alone(header, time_words, label):
        return Heading(Role.TIME, words=header.word_set)
    if count := _length_of_repeat(other_words):
        stem = header.without(time_words | set(others[-count:]))
        return Heading(Role.REPEAT, unit, stem=stem, label=label, words=header.word_set)

    statistic, stem = _statistic_and_stem(header, time_words, others)
    is_time = header.says_time or unit or (statistic and not stem) or statistic is Statistic.MEAN
    if not is_time and _PER_CALL.search(text[:_LONGEST_HEADER]):
        return derived
    role = Role.TIME if is_time else Role.UNKNOWN
    return Heading(role, unit, statistic, stem, label, header.bracket, header.word_set)


def _statistic_and_stem(header: _Header, time_words: set[int], others: list[int]) -> tuple[Statistic, str]:
    for position in others[-1:] + others[:1]:  # a statistic stands last or first
        if header.words[position] in STATISTICS:
            return STATISTICS[header.words[position]], header.without(time_words | {position})
    return Statistic.NONE, header.without(time_words)


def _is_function_of_time(header: _Header) -> bool:
    """As `log10(time)`, `1/t` or `Elem/s`. Beside a unit alone, `log` and `sqrt` may be what was timed."""
    if header.says_time or "t" in header.words[:2]:
        return bool(header.word_set & _FUNCTIONS and _FUNCTION.search(header.text))
    return bool(re.search(r"/ ?s(?:ec(?:ond)?)?\b", header.text))


def _leaves_unit_alone(header: _Header, time_words: set[int], label: str) -> bool:
    """Whether the rest of the header is understood as a name, and so cannot scale the unit, as in `time (?s)`."""
    if _SCALING.search(label):
        return False
    if header.unit:
        return True  # it had its brackets to itself
    position = max(position for position in time_words if seconds_in(header.words[position]))
    before, after = header.around(position)
    if before and not (before[-1] in _SEPARATORS or before[-1].isalpha() or re.search(r"[^\W\d_]\d+$", before)):
        return False
    if opened := re.search(r"[(\[]([^()\[\],;]*)$", before):
        beside = _WORD.findall(opened[1] + " " + re.split(r"[)\],;]", after)[0])
        return all(word.lower() in _FILLERS for word in beside)
    previous = header.words[position - 1] if position else ""
    is_short_prefix = len(previous) == 1 and position > 1 and header.words[position - 2] in {*TIME_WORDS, "t"}
    return not (seconds_in(header.words[position]) == 1 and (previous in _SI_PREFIXES or is_short_prefix))


def _stated_role(header: _Header) -> Role:
    """The role of a header that is no time. `thread(s)` is a plural, but `kernel (ms)` and `run (s)` are times."""
    if header.unit and header.bracket != "s":
        return Role.UNKNOWN
    role = _role_of_words(header.words)
    if header.unit and role in (Role.NAME, Role.ARCH, Role.INDEX):
        return Role.UNKNOWN
    return role


def _role_of_words(words: list[str]) -> Role:
    joined = "".join(words)
    for role, headers in vocabulary.WHOLE_HEADERS.items():
        if joined in headers:
            return role
    if not words or any(word in TIME_WORDS or word in DERIVED_WORDS or word == "per" for word in words):
        return Role.UNKNOWN
    first, last = words[0], words[-1]
    if first in vocabulary.NUMBER_OF_WORDS and last in vocabulary.WHOLE_HEADERS[Role.COUNT]:
        return Role.COUNT
    if len(words) == 2 and first in vocabulary.WORKER_WORDS and last in ("count", "num"):
        return Role.SETTING
    for role, last_words in vocabulary.LAST_WORDS.items():
        if last in last_words:
            return role
    return Role.SIZE if joined.endswith("size") else Role.UNKNOWN


def _has_other_unit(header: _Header) -> bool:
    """Whether it is a percentage, in bytes, or a quotient with a time in it, such as `GB/s` or `time per element`."""
    if "%" in header.text or (header.bracket and not header.unit):
        return True
    denominator = _DENOMINATOR.search(header.text)
    if denominator is None:
        return False
    # Physicists write t/ms for a time in milliseconds.
    if (header.says_time or header.words[:1] == ["t"]) and seconds_in(denominator[1].strip()):
        return False
    return header.says_time or any(map(seconds_in, header.words))


def _unit_and_time_words(header: _Header) -> tuple[float | None, set[int]]:
    """The unit in seconds, and the positions of the words that say only that it is a time, as in `time in ms`."""
    positions = {position for position, word in enumerate(header.words) if word in TIME_WORDS}
    # Digits in brackets may scale the unit, as in (10^-3 s).
    if header.unit or _DIGIT_IN_BRACKETS.search(header.text):
        return header.unit, positions
    for position in reversed(range(len(header.words))):
        if _is_unit(header, position):
            positions.add(position)
            if position > 0 and header.words[position - 1] == "in":
                positions.add(position - 1)
            return seconds_in(header.words[position]), positions
    return None, positions


def _is_unit(header: _Header, position: int) -> bool:
    """Whether a word outside brackets is a unit of time. Some of those mean something else more often than not."""
    word = header.words[position]
    is_last = position == len(header.words) - 1
    if word in ("min", "h"):
        return False
    if word == "s":
        return position > 0 and (is_last or header.says_time)
    if word == "second":
        return is_last
    return seconds_in(word) is not None


def _names_other_quantity(header: _Header, unit: float | None, other_words: list[str]) -> bool:
    """Whether its words name a result that is no time. `ops_ms` counts operations, but `rate_limiter_ms` is a time."""
    if header.says_time:
        return False
    is_rate = not vocabulary.RATE_WORDS.isdisjoint(other_words[-1:])
    if header.word_set & DERIVED_WORDS and (not unit or is_rate):
        return True
    return unit == 1 and bool(header.word_set & vocabulary.AMOUNT_WORDS)


def _length_of_repeat(words: list[str]) -> int:
    """How many of the last words number a repetition: one in `run3`, two in `run 3`, or none."""
    for count in (1, 2):
        # Behind other words, one as short as t1 is part of a kernel's name.
        if _REPEAT.fullmatch("".join(words[-count:])) and (len(words) == count or len(words[-count]) > 2):
            return count
    return 0
