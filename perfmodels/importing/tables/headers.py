"""What the words of one column's header say: its role, its unit, and the kernel that it names."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from perfmodels.common.units import seconds_in
from perfmodels.importing.tables.numbers import number, scale_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?[0-9]*|(?:[A-Z]|[^\W\d_A-Z])[^\W\d_A-Z]*[0-9]*|[0-9]+")
_BRACKETS = re.compile(r"[(\[]\s*(?:in )?([^()\[\]]{1,20})[)\]]")
_PER_CALL = re.compile(r"(?:/|[ _]per[ _])(?:op|call|iter|iteration|run|rep|loop)(?![a-z])", re.IGNORECASE)
_REPEAT = re.compile(r"(?:run|trial|rep|repeat|repetition|sample|try|attempt|measurement|iter|iteration|time|t|r)\d+")
_MULTIPLES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "mio": 10**6, "billion": 10**9}
_MULTIPLE = re.compile(
    rf"(?i:[ _(\[]+(?:in[ _])?({'|'.join(_MULTIPLES)})s?\b[\w ]*[)\]]?)$"
    r"|[(\[](?:in )?([kKMG]i?)[)\]]$|(?<=\b[nN])[ _]([kKM]i?)$"
    r"|(?:[(\[] ?(?:in |[xX×*/] ?)?|[ _][xX×*] ?|/ ?)([12][\d,.^*eE]{2,12})s?[)\]]?$"
)
_TIME = _set(
    "time times timing timings runtime walltime cputime duration elapsed latency zeit laufzeit dauer temps "
    "durée tiempo tempo czas"
)
_GENERAL = _set("wall clock wallclock real exec execution run running taken measured total spent kernel t in of")
_STATISTICS = {
    word: statistic
    for statistic, words in {
        "mean": "mean avg average mittelwert moyenne",
        "stddev": "stddev stdev std sd sigma stddeviation standarddeviation",
        "median": "median med p50",
        "min": "min minimum best fastest",
        "other": "max maximum worst slowest var variance p5 p10 p25 p75 p90 p95 p99 "
        "q1 q3 iqr mad cv ci ci95 lower upper",
        "error": "error err stderr sem se uncertainty",
    }.items()
    for word in words.split()
}
# Roles that the whole header must spell, and roles that its last word gives.
_WHOLE = {
    "size": _set(
        "n len dim dimension dimensions elements elems items größe groesse taille tamaño tamanho numelements "
        "nelements nelems nbytes numitems"
    ),
    "setting": _set(
        "m k p np nb steps timesteps iterations iters blocksize tilesize chunksize gridsize batch stride "
        "blockdim griddim windowsize kernelsize worldsize nthreads nprocs depth order rank"
    ),
    "index": _set(
        "run trial rep repeat repetition sample iteration iter attempt round i id idx index no nr seed row "
        "unnamed0 runid runno runindex runnumber trialid trialno trialnumber repid measurement try"
    ),
    "count": _set(
        "count calls ncalls numcalls samples nsamples numsamples runs nruns numruns reps nreps repeats "
        "repetitions trials ntrials numtrials rounds samplecount samplesize callcount instances"
    ),
    "name": _set(
        "name kernel function func fn funcname algorithm algo alg benchmark bench test method routine "
        "operation op symbol label task program timer algorithmus"
    ),
    "arch": _set("arch architecture device"),
    "unit": _set("unit units timeunit"),
    "status": _set("status ok valid validation passed success correct verified"),
    "remark": _set(
        "note notes comment comments remark remarks description date datetime timestamp start end "
        "starttime endtime started finished"
    ),
}
_LAST = {
    "size": _set("size length bytes elements n"),
    "setting": _set("threads thread blocks ranks procs processes cores nodes workers gpus cpus steps tile block"),
    "name": _set("name"),
    "variant": _set("type dtype datatype precision host hostname machine compiler flags version mode layout backend"),
    "remark": _set("date timestamp"),
}
_DERIVED = _set(
    "gflops mflops tflops flops gflop flop speedup efficiency bandwidth bw throughput rate ratio percent "
    "pct gbps mbps gbs fps ops ipc checksum residual accuracy memory mem rss energy power cycles "
    "comparisons swaps misses temperature improvement"
)
ROLES_OF_TIMES = ("time", "repeat")


@dataclass(frozen=True)
class Heading:
    role: str = ""
    """A key of `_WHOLE`, "time", "repeat" (as run3), "derived", or "" if the words do not tell."""
    unit: float | None = None
    statistic: str = ""
    stem: str = ""
    """The header without its unit, its statistic and words such as "time": the kernel's name, if any."""
    label: str = ""
    """The header without its unit and words such as "time"."""
    bracket: str = ""
    """The unit of a size, as `KiB`."""
    words: frozenset[str] = frozenset()
    factor: float = 1
    """What a size is counted in, as in `n (millions)`."""

    @property
    def general(self) -> bool:
        """Whether it names no kernel, as `wall time`."""
        return all(word.lower() in _GENERAL for word in _WORD.findall(self.stem))


@lru_cache(maxsize=4096)
def heading(header: str) -> Heading:
    if (found := _MULTIPLE.search(header[:300])) and (factor := _factor(found)) > 1:
        rest = _heading(header[: found.start()])
        # A bare k, as in top_k, is a multiple only behind a size.
        if rest.role == "size" or (not rest.role and not found[3]):
            return replace(rest, stem=header, label=header, factor=factor)
    return _heading(header)


def _factor(found: re.Match[str]) -> float:
    if found[1]:
        return _MULTIPLES.get(found[1].lower(), 1)
    if scale := not found[4] and scale_of(found[2] or found[3]):
        return scale[0]
    given = number(found[4] or "")
    factor = float(given.digits.replace(".", "") if given.doubtful else given.digits) if given else 1
    return factor if factor < 1e19 else 1


def _heading(header: str) -> Heading:
    text = _PER_CALL.sub("", " ".join(header[:300].split()))
    text = re.sub(r"(?i)(std|standard)[ ._-]{0,2}dev(?:iation)?\.?", "stddev", text)
    text = re.sub(r"(?i)speed[ _-]up", "speedup", text)
    unit, bracket = None, ""
    for found in _BRACKETS.finditer(text):
        inner = found[1].strip().rstrip(".")
        if seconds_in(inner) or re.fullmatch(r"(?i)[kmgt]i?b|b|bytes?", inner):
            unit, bracket, text = seconds_in(inner), inner, text.replace(found[0], " ")
            break
    spans = list(_WORD.finditer(text))
    words = [span[0].lower() for span in spans]
    if not bracket and len(words) > 1 and (sized := re.search(r"(?i)[ _]([kmgt]i?b)$", text)):
        bracket, words = sized[1], [word.lower() for word in _WORD.findall(text[: sized.start()])]
    every = frozenset(words)
    # "thread(s)" is a plural, but "kernel (ms)" is a time.
    role = _role(words) if unit is None or bracket == "s" else ""
    if role and not (unit and role in ("name", "arch", "index")):
        return Heading(role, stem=header, label=header, bracket="" if unit else bracket, words=every)
    over = re.search(r"(?i)(?:/|\bper\b|_per_)(.*)", text)
    timed = bool(every & _TIME) or words == ["t"]
    rate = over and not ((timed or words[0:1] == ["t"]) and seconds_in(over[1].strip()))
    if "%" in text or (rate and (timed or any(map(seconds_in, words)))) or (bracket and not unit):
        return Heading("derived", stem=header, label=header, words=every)
    dropped = {index for index, word in enumerate(words) if word in _TIME}
    if unit is None and not re.search(r"[(\[][^)\]]*\d", text):
        # A lone "s" or a final "min" or "h" means something else more often than not.
        for index in reversed(range(len(words))):
            word, last = words[index], index == len(words) - 1
            if seconds_in(word) and word not in ("min", "h") and (word != "s" or (index and (last or timed))):
                if word == "second" and not last:
                    continue
                unit = seconds_in(word)
                dropped |= {index} | ({index - 1} if words[index - 1 : index] == ["in"] else set())
                break
    # ops_ms counts operations, and rate_limiter_ms times something.
    before_unit = [word for index, word in enumerate(words) if index not in dropped][-1:]
    if every & _DERIVED and not (timed or (unit and not {"gflops", "flops", "ops", "rate"} & set(before_unit))):
        return Heading("derived", stem=header, label=header, words=every)
    if unit == 1 and not timed and every & {"gb", "mb", "kb", "bytes", "items", "elements"}:
        return Heading("derived", stem=header, label=header, words=every)
    label = _without(text, spans, dropped)
    left = [index for index in range(len(words)) if index not in dropped]
    if left and _role([words[index] for index in left]) == "remark":
        return Heading("remark", label=header, words=every)
    for count in (1, 2):
        if _REPEAT.fullmatch("".join(words[index] for index in left[-count:])) and (
            len(left) == count or len(words[left[-count]]) > 2
        ):
            return Heading("repeat", unit, "", _without(text, spans, dropped | set(left[-count:])), label, words=every)
    edge = next((index for index in left[-1:] + left[:1] if words[index] in _STATISTICS), None)
    statistic = "" if edge is None else _STATISTICS[words[edge]]
    stem = label if edge is None else _without(text, spans, dropped | {edge})
    role = "time" if timed or unit or (statistic and not stem) or statistic == "mean" else ""
    if not role and _PER_CALL.search(header[:300]):
        return Heading("derived", stem=header, label=header, words=every)
    return Heading(role, unit, statistic, stem, label, bracket, every)


def _role(words: list[str]) -> str:
    joined = "".join(words)
    for role, known in _WHOLE.items():
        if joined in known:
            return role
    if not words or any(word in _TIME or word in _DERIVED or word == "per" for word in words):
        return ""
    if words[0] in ("num", "number", "n", "nb") and words[-1] in _WHOLE["count"]:
        return "count"
    if len(words) == 2 and words[1] in ("count", "num") and words[0] in ("thread", "core", "node", "process", "rank"):
        return "setting"
    return next(
        (role for role, known in _LAST.items() if words[-1] in known), "size" if joined.endswith("size") else ""
    )


def _without(text: str, spans: list[re.Match[str]], dropped: set[int]) -> str:
    for index in sorted(dropped, reverse=True):
        text = text[: spans[index].start()].rstrip(" _-.") + text[spans[index].end() :]
    return re.sub(r"\(\s*\)|\[\s*\]", "", text).strip(" _-./,:")


def unit_in_title(title: str) -> str | None:
    """The one unit that a title gives, as in `Timings (ms)` or `all times in seconds`."""
    found = re.findall(r"(?:\bin |[(\[]|\bunits?: ?)([^\W\d_]{2,12})\b", title[-2000:], re.IGNORECASE)
    units = {seconds_in(word): word for word in found if seconds_in(word) and word.lower() != "min"}
    return next(iter(units.values())) if len(units) == 1 else None
