"""The words that people put in the headers of columns, and what each says of its column. All are in lower case."""

import re
from enum import StrEnum


class Role(StrEnum):
    """What a column holds."""

    UNKNOWN = ""
    NAME = "name"  # the kernel's
    SIZE = "size"
    TIME = "time"
    REPEAT = "repeat"  # one of several columns that time the same thing, as run3
    COUNT = "count"  # how many calls a row's time stands for
    INDEX = "index"  # the number of a row or a trial
    SETTING = "setting"  # a number that was chosen and not measured, as a thread count
    VARIANT = "variant"  # a text that was chosen, as a data type
    ARCH = "arch"
    UNIT = "unit"  # of the time in the same row
    STATUS = "status"  # whether the row's run succeeded
    REMARK = "remark"  # a comment or a date
    DERIVED = "derived"  # a result that is no time, as GFLOP/s
    TEXT = "text"  # words, under a header that does not explain them


ROLES_OF_TIMES = (Role.TIME, Role.REPEAT)


class Statistic(StrEnum):
    """Which summary of several timings a column holds."""

    NONE = ""
    MEAN = "mean"
    MEDIAN = "median"
    MIN = "min"
    STDDEV = "stddev"
    ERROR = "error"  # a spread that may or may not be a standard deviation
    OTHER = "other"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TIME_WORDS = _set(
    "time times timing timings runtime walltime cputime duration elapsed latency zeit laufzeit dauer temps "
    "durée tiempo tempo czas время"
)
# Unlike "time", these never head a time of day.
DURATION = re.compile(r"elapsed|duration|(?:wall|run|cpu)[ _]?time|totalcpu|laufzeit|dauer|durée", re.IGNORECASE)
# These describe a time and name no kernel.
GENERIC_WORDS = _set("wall clock wallclock real exec execution run running taken measured total spent kernel t in of")
DERIVED_WORDS = _set(
    "gflops mflops tflops flops gflop flop speedup efficiency bandwidth bw throughput rate ratio percent "
    "pct gbps mbps gbs fps ops ipc checksum residual accuracy memory mem rss energy power cycles "
    "comparisons swaps misses temperature improvement gen0 gen1 gen2"
)
# Right before a unit of time, these make a rate: ops_ms.
RATE_WORDS = _set("gflops mflops tflops flops gflop mflop tflop flop ops rate")
# Beside a unit of seconds, these make a rate: gb_s.
AMOUNT_WORDS = _set("gb mb kb gib mib kib bytes kbytes mbytes gbytes items elements elems messages requests")
# Before "count" or "num", these make a setting: thread_count.
WORKER_WORDS = _set("thread core node process rank")
# Before a word of Role.COUNT, these leave it a count: number of runs.
NUMBER_OF_WORDS = _set("num number n nb")
COMMENT_WORDS = _set("comment comments note notes remark remarks description")
MULTIPLES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "mio": 10**6, "billion": 10**9}

_WORDS_OF_STATISTICS = {
    Statistic.MEAN: "mean avg average mittelwert moyenne",
    Statistic.STDDEV: "stddev stdev std sd sigma stddeviation standarddeviation",
    Statistic.MEDIAN: "median med p50",
    Statistic.MIN: "min minimum best fastest",
    Statistic.OTHER: (
        "max maximum worst slowest var variance p5 p10 p25 p75 p90 p95 p99 q1 q3 iqr mad cv ci ci95 lower upper"
    ),
    Statistic.ERROR: "error err stderr sem se uncertainty",
}
STATISTICS = {word: statistic for statistic, words in _WORDS_OF_STATISTICS.items() for word in words.split()}

# Headers of a row's status, by which of their values spoil it.
GOOD_IF_TRUE = _set("ok valid validation passed success correct verified")
BAD_UNLESS_ZERO = _set("exitcode exitstatus returncode retcode failed timedout")
WARM_UP = _set("warmup iswarmup")

# A header has one of these roles if all its words, joined, spell one of the role's.
WHOLE_HEADERS = {
    Role.SIZE: _set(
        "n len dim dimension dimensions elements elems items größe groesse taille tamaño tamanho numelements "
        "nelements nelems nbytes numitems"
    ),
    Role.SETTING: _set(
        "m k p np nb steps timesteps iterations iters blocksize tilesize chunksize gridsize batch stride "
        "blockdim griddim windowsize kernelsize worldsize nthreads nprocs depth order rank"
    ),
    Role.INDEX: _set(
        "run trial rep repeat repetition sample iteration iter attempt round i id idx index no nr seed row "
        "unnamed0 runid runno runindex runnumber trialid trialno trialnumber repid measurement try"
    ),
    Role.COUNT: _set(
        "count calls ncalls numcalls samples nsamples numsamples runs nruns numruns reps nreps repeats "
        "repetitions trials ntrials numtrials rounds samplecount samplesize callcount instances loops"
    ),
    Role.NAME: _set(
        "name kernel function func fn funcname algorithm algo alg benchmark bench test method routine "
        "operation op symbol label task program timer algorithmus"
    ),
    Role.ARCH: _set("arch architecture device"),
    Role.UNIT: _set("unit units timeunit"),
    Role.STATUS: GOOD_IF_TRUE | BAD_UNLESS_ZERO | WARM_UP | {"status"},
    Role.REMARK: _set(
        "note notes comment comments remark remarks description date datetime timestamp start end "
        "starttime endtime started finished"
    ),
}
# Failing that, its last word may give the role.
LAST_WORDS = {
    Role.SIZE: _set("size length bytes elements n"),
    Role.SETTING: _set("threads thread blocks ranks procs processes cores nodes workers gpus cpus steps tile block"),
    Role.NAME: _set("name"),
    Role.VARIANT: _set(
        "type dtype datatype precision host hostname machine compiler flags version mode layout backend"
    ),
    Role.REMARK: _set("date timestamp"),
}
