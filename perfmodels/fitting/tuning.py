"""The fitter's tuned constants: every number that was chosen by judgement or on measured curves.

Constants that follow from mathematics, from the range of floats or from a limit on cost stand beside their code.
Each class is the namespace of one step of docs/fitting.md. The code reads a constant each time that it needs it, so
benchmarks/retune.py can try other values.

Times and sizes are in natural logarithms unless a comment says otherwise, so a misfit, noise or rise of 0.04 is
about 4%. A slope is that in log-log. A deviation is a standard deviation. A gap lies between two neighbouring sizes.
"""

import math
from typing import ClassVar

import numpy as np

LEAST_NOISE = 0.002  # no timing repeats better than this, so no point is doubted less
MOST_POINTS = 160  # more sizes are gathered into this many bins, which resolve any curve that noise allows

# The values of b that are tried in a · size^b + c.
EXPONENTS = np.array([*np.arange(3, 22) / 10, 2.2, 2.4, 2.6, 2.8, 3, 3.25, 3.5, 4, 4.5, 5, 6, 8, 12])
PRIOR_FREEDOM = 8  # the degrees of freedom of the Student's t prior on ln b; few give it heavy tails


class OffsetPower:
    """The formula a · size^b + c that summarises a series."""

    EXPONENTS = np.concatenate([-np.geomspace(4, 0.05, 14), np.geomspace(0.02, 12.0, 72)])  # to start from
    STEEPEST = 48.0  # the largest |b| that the refinement may reach
    LINEAR_ABOVE = 0.1  # errors above ordinary timing noise count linearly, so that an outlier pulls little
    FLAT_SIGNIFICANCE = 0.01  # the level of the F-test of a trend against flat noise
    FLAT_SPREAD = math.log(1.5)  # with few points that test proves nothing, but times that differ by half are not flat


class Outliers:
    """Single points that lie far off their neighbours' curve."""

    EXPONENTS = np.concatenate([[-1.0, -0.5], np.arange(6, 18) / 20, np.arange(36, 52) / 40, np.arange(26, 81) / 20])
    NEIGHBOURS = 6  # the points that a suspect is compared with
    FEWEST_POINTS = 5  # the suspect, three for the formula's parameters, and one to check the formula
    POINTS_FOR_EACH = 10  # after the first jump, one more is sought for each this many points
    LEAST_JUMP = math.log(1.7)  # smaller jumps are what caches and protocols do
    CLIFF = math.log(2.5)  # a last point that is off by less may be the start of a real cliff
    DEVIATIONS = 7.0  # a jump exceeds this many times the neighbours' misfit, which few points tell only roughly
    CLEAN_MISFIT = 0.025  # neighbours that fit this well leave no doubt about a point that does not
    CONFIRMING_ERRORS = 10.0  # a jump of this many of its own standard errors is real, since its samples agree on it
    BROKEN_ORDER = 0.3  # a larger size must be quicker by this much, for the order of the times to count as broken
    PLAUSIBLE_MISFIT = 1.5  # an exponent with up to this multiple of the best misfit might be the true one
    KNEE_MISFIT = 2.0  # if a formula fits the suspect too, within this multiple of the misfit, the suspect is a knee
    # With few neighbours a close fit may be luck. Below these counts of spare points, more is asked of a jump.
    SPARE_FOR_JUMP = 2
    SPARE_FOR_DEVIATIONS = 3
    # A quick screen picks the suspects that are worth a fit of their neighbours.
    MOST_SUSPECTS = 3  # among the inner points
    SUSPECT_SHARE = 0.8  # a suspect's kink is at least this share of LEAST_JUMP ...
    SUSPECT_DEVIATIONS = 2.0  # ... and this multiple of the noise
    POINTS_FOR_NOISE = 10  # among this many points or fewer, the spike itself is most of the apparent noise
    KNEE_SLOPE = 1.1  # a last rise no faster than the size's own is what any knee gives


class Between:
    """The curve between measured sizes."""

    EXPONENTS = np.array([0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.75, 2, 2.3, 2.6, 3, 3.5, 4.5, 8])
    PRIOR_CENTRE = 0.8  # the prior on b is low, since real knees are softer than the formula's, ...
    PRIOR_WIDTH = 0.7  # ... and broad, in ln b
    PRIOR_LINEAR = 0.2  # the extra weight on b = 1, where the rest of the prior sums to 1
    PRIOR_QUADRATIC = 0.2  # the same for b = 2
    NEIGHBOUR_WEIGHT = 0.05  # the weight of a neighbouring gap's misfit beside the gap's own
    MISFIT_FLOOR = 0.015  # misfits below ordinary noise do not tell exponents apart
    WHOLE_CURVE_WEIGHT = 0.1  # the weight of what the whole curve says about b
    DOUBTFUL_WEIGHT = 0.25  # a point that weighs less has over twice the typical error, and is moved to its neighbours


class Smoothing:
    """The Gaussian process that tells the trend from the scatter of single sizes."""

    FEWEST_POINTS = 8  # fewer points are not smoothed
    # Both grids reach from an exact formula to a curve of cliffs.
    WALKS = (0.01, 0.04, 0.12, 0.35)  # the random walk's deviation over one unit of ln size
    SCATTERS = (0.003, 0.02, 0.05, 0.12, 0.4)  # the deviation of a single size
    EXPONENT_DEVIATION = 0.3  # the prior deviation of the exponent from the best on the grid
    UNKNOWN_ERROR = 2.0  # a point without an error is given this multiple of the typical one


class Laws:
    """The odds of each law before any data is seen. The powers that are not named have 1 together."""

    LINEAR = 7.0
    NEARLY_LINEAR = 3.0  # n^1.1, for linear code that gets dearer as it leaves the caches
    N_LOG_N = 2.0
    THREE_HALVES = 0.15
    QUADRATIC = 2.8
    CUBIC = 0.1
    OTHERS_CENTRE = 1.45  # of the other powers' exponents
    OTHERS_WIDTH = 0.2  # in ln exponent
    OWN_POWER = 0.03  # the power that fits the whole range best
    SUM = 0.07  # each sum of two growing terms
    ODD_IF_EXACT = 0.05  # data structures have whole exponents, so the odds of the rest are multiplied by this
    FLAT = 0.2
    LOGARITHM = 0.6
    CEILING = 0.001  # linear growth that has stopped, for each ...
    CEILINGS = (-0.8, -1.3, -2, -3, -4.5)  # ... ln size at which it may have, counted from the largest

    LEAST_FALL = 0.15  # from the first point to the last
    FALLING = 2.0  # times each exponent's own. Work that is shared out has 1; a step or a tolerance may have more
    FALLING_EXPONENTS = ((0.25, 1), (0.4, 1), (0.55, 1), (0.7, 1), (0.85, 1), (1, 2), (1.5, 0.01), (2, 0.01), (3, 0.01))
    OVERHEAD = 0.05  # each kind, against none

    STEEP = 3.1  # from this slope a curve may be exponential; a cubic stays below it
    EXPLOSIVE = 0.02  # times those of the power of the size that multiplies it
    EXPLOSIVE_POWERS = ((0, 1), (1, 0.2), (2, 0.2), (-1, 0.2))
    RATE_MULTIPLES = tuple(1.015**step for step in range(-8, 22))  # of the last gap's rate
    LEAST_RATE = 0.04  # ln time for each unit of size; exponential algorithms grow faster, and cache ramps do not, ...
    SLOW_RATE = 1e-6  # ... so the odds of a lower rate are multiplied by this


class Beyond:
    """The score that weighs the laws."""

    # The rough fits.
    REACH = 0.65  # a point's weight falls by e for each this much ln size below the largest ...
    DEPTH = 0.9  # ... and again for each this much ln time, so that a steep curve forgets sooner
    DEPTH_IF_EXACT = 0.15  # an allocator's pools bend the curve for as long as they fill
    USUAL_STEP = 0.03  # in ln amount; a reading of memory that is less precise than this counts for less
    REACH_FOR_FALLING = 4.0  # likewise in the whole range of a falling curve, ...
    SUPERLINEAR = 0.3  # ... where a step on which size · time falls by this much begins another regime
    MOST_FADING = 5.0  # it falls by at most e to this from one point to the next, since one point fits any law
    SHARPNESS = 2.0  # how strongly the misfit of the last points decides among the laws
    MOST_EVIDENCE = 50.0  # the total weight of the points counts up to this
    MISFIT_FLOOR = 0.002  # smaller misfits do not tell laws apart, ...
    FLOOR_IF_EXACT = 0.01
    NOISE_IN_FLOOR = 0.11  # ... nor does this share of the noise
    FEW_POINTS_FLOOR: ClassVar = {2: 0.08, 3: 0.01}  # so few fit many laws exactly, which proves nothing
    # One jump at the end fits a steep exponent well; the rest of the curve then speaks against it.
    WHOLE_CURVE_WEIGHT = 3.0
    WHOLE_CURVE_FLOOR = 0.18  # the misfit that one formula has on an ordinary real curve
    ROUGH_SUM = 0.006  # the odds of a second term on a rough curve, where a cache's end looks the same
    LEVEL_REACH = 0.1  # points within about 10% of the largest size together set the level
    JOINING_DISTANCE = 0.1  # the ln size over which the curve moves from the last point to that level

    # The exact fits.
    EXACT = 3.3  # their odds against the rough ones, ...
    PARAMETER_PENALTY = 1.8  # ... whose logarithm falls by this for each coefficient
    CLEAN_MISFIT = 0.006  # a law holds if it misses by less than this, ...
    KINKS = 2.3  # ... plus this multiple of the noise that the kinks suggest, ...
    MOST_NOISE = 0.028  # ... and a power, by less than this
    MOST_NOISE_IF_EXACT = 0.2  # tables that double lie this far around their law
    MOST_SPARE = 6.0  # neighbours miss alike, so many points count as only so many spare ones
    LEAST_SPARE = 4.0  # a miss counts as at least so many, or as all points but one
    EXACT_FLOOR = 1e-5  # smaller misfits are rounding
    OWN_MISFIT = 0.04  # a power with its own exponent is tried if it misses by less

    # Both.
    GROWN_PREFERENCE = 0.7  # for a curve that has left its fixed cost, over a steeper one that has not
    FEW_POINTS_PLAINNESS: ClassVar = {2: 3.0, 3: 1.5}  # it is multiplied by this for so few points
    LEAST_GROWN = 0.03  # that preference goes by the growing part over the fixed cost, plus this ...
    MOST_GROWN = 50.0  # ... and up to this
    TRIMMED = 0.25  # the share of the fits at each extreme that the prediction leaves out
    SAME_RISE = 0.1  # a law may name the prediction if their rises over 10× the size differ by about this


class PartLaws:
    """The growth of one part of a kernel."""

    # Each candidate's exponent, that power's share of the time at the largest size, and its prior odds.
    CANDIDATES = (
        *((0, 1, 1.0), (0.5, 1, 0.3), (1, 0.6, 0.7), (1, 0.9, 1.0), (1, 1, 6.0), (1.1, 1, 4.0), (1.25, 1, 1.0)),
        *((1.5, 1, 0.3), (1.75, 1, 0.02), (2, 0.7, 0.05), (2, 0.9, 0.15), (2, 1, 0.3)),
        *((2.5, 1, 0.003), (3, 1, 0.01), (4, 1, 0.001)),
    )
    CLIFFS = (3, 6, 14)  # by which the cost of an element may jump, ...
    CLIFF_ODDS = 0.015  # ... for each of these and each gap
    CLIFF_ODDS_IN_LOOP = 0.002
    RUN_NOISE = 0.1  # of one call's time, beside the error of sampling
    FREEDOM = 4  # of the Student's t that it follows
    UNSEEN = 1e-4  # a time below this share of the part's longest is as good as none
    SURE = 0.96  # the probability from which a part counts as steep, or as not steep
    LIKELY = 0.8  # from this one it bends predictions
    FEWEST_TICKS = 8  # a part with fewer samples is judged together with its caller
    COLLECTOR = 1.25  # the steepest exponent of garbage collection
    MOST_HIDDEN = 0.75  # a steep part with more of the time shows in the whole curve, which then predicts
    LAW_WEIGHT = 0.98  # otherwise the parts' law has this probability
    SHARE_NOISE = 0.1  # of the steep part's share, beside the error of sampling


class KindSearch:
    """Which kind of size the time depends on."""

    # The candidates.
    BINARY_TILES = tuple(2**k for k in range(1, 11))
    OTHER_TILES = (3, 5, 6, 10, 12, 24, 48, 96, 100, 1000)
    PADDED_TILES = tuple(tile for tile in (*BINARY_TILES, *OTHER_TILES, 2048, 4096) if tile > 3)
    SHARP_FACTOR_LIMITS = (7, 13, 50, 130)  # all prime factors up to one of these cost the same
    FADING_FACTOR_LIMITS = (50, 100, 200, 320, 500, 900)  # up to one of these, a larger factor costs more, ...
    FADINGS = (0.4, 0.7, 1.0)  # ... and at the limit has lost this share of the advantage
    FACTOR_DOUBLING = 0.25  # a factor at this share of the limit doubles the cost
    LEAST_ALIGNMENTS = (4, 16, 64)  # the multiples of which alignment starts to matter, ...
    FULL_ALIGNMENTS = (128, 512, 2048)  # ... and matters fully
    # Whether to search.
    FEWEST_SIZES = 7  # fewer are not searched
    JAGGED = 0.08  # a curve without two kinks this large each way has nothing to explain
    # The evidence.
    CONVINCING = 5.0  # the log-odds that a kind needs against none, after its share of the prior
    CONVINCING_UNREPEATED = 9.0  # where no point has a known error, a few odd timings pass more easily for a kind
    GROWN_SHARE = 0.3  # a size is evidence if this share of its time is not the fixed cost
    # A kind's effect, which is its difference from ordinary sizes.
    LEAST_EFFECT = math.log(1.12)  # a smaller one is ignored
    FEWEST_TURNS = 3  # unless the kind and the others take turns along the curve, a step explains as much
    MOST_EFFECTS = 8  # the likeliest explanations that are averaged
    EFFECT_DEVIATION = 0.8  # the prior deviation of the effect at the largest size, ...
    EFFECT_WALK = 0.25  # ... and of its change over a unit of ln size
    KNOTS = 4  # that change is linear in this many pieces, ...
    FIRST_KNOT_SHARE = 0.1  # ... from the size at which this share of the time is not the fixed cost
    # Padding.
    LEAST_PADDING = 1.05  # a padding has to enlarge two sizes by this factor, ...
    FEWEST_PADDED_SIZES = 4  # ... and leave this many different ones
    LEAST_TILE_SLOPE = 0.1  # the time has to rise at this slope from most tiles to the next
    DOUBLINGS_SEEN = 3  # a padding to powers of two has to show at this many last ones, ...
    LEAST_DOUBLING_STEP = math.log(1.4)  # ... each as a step this large


class Intervals:
    """The half-width of the 90% interval. The coefficients minimise the interval score on measured curves."""

    HEAVY_TAILS = 0.6  # the half-width grows as the odds of the level to this power: misses have a long tail
    # So few sizes fit a formula almost whatever the kernel does, so this much misfit is assumed, ...
    TWO_POINT_MISFIT = 0.1
    THREE_POINT_MISFIT = 0.05
    FOUR_POINT_MISFIT = 0.02
    WIDE_GAP = 4.0  # ... and more in proportion for a gap wider than this
    LAW_MISFIT_DIVISOR = 3.0  # where a law is followed between the points, its noise over this is each gap's misfit

    # At a measured size.
    AT_POINT = 0.85  # the share of the noise that a new measurement of the size may differ by
    MISFIT_FOR_NOISE = 0.2  # the noise is at most the gaps' median misfit divided by this
    GAPS_FOR_NOISE = 10  # among fewer gaps, a kink is more often the curve's shape than noise
    # At a size that was timed once, where the noise shows only in a formula's misfit.
    USUAL_NOISE = 0.04  # of a single timing; it counts as one more point, since a few timings can agree by luck, ...
    POINTS_FOR_USUAL_NOISE = 3  # ... and as less than one among more points than this
    FEW_POINTS_MARGIN = 1.1  # a deviation from few points is itself uncertain
    POINTS_FOR_KINKS = 7  # from this many points, the noise is at most what their kinks suggest
    MOST_NOISE = 0.15  # among fewer, a formula that misses by more is more likely of the wrong shape
    COMPUTED_MISFIT = LEAST_NOISE / 10  # times that fit this well were computed and not measured, ...
    FEWEST_COMPUTED = 5  # ... if there are this many; fewer may fit exactly by being rounded

    # In the middle of a gap: what each unit of these adds.
    GAP_MISFIT = 0.55  # of the gap's own formula
    GAP_BEND = 0.25  # of the curve at the gap's ends
    GAP_ROUGHNESS = 1.35  # the curve's mean misfit, counted less towards its long times, which are the steadier
    GAP_WIDTH = 0.005  # in ln size

    # Below the smallest size.
    SMALLER = 0.1  # for each unit of ln size, and as much again for each unit of the first gap's slope ...
    SMALLER_STEEPEST = 3.0  # ... up to this

    # Past the largest size: what each unit of these adds. The true time lies below the prediction when the exponent
    # was too steep, and above it when a step was still to come.
    BELOW_RIVALS = 1.6  # the distance to the law at the 5th percentile; that to the 95th counts once
    ABOVE_MISFIT = 3.0  # of the laws at the last points, times the root of the distance
    BELOW_MISFIT = 0.5
    ABOVE_ROUGHNESS = 2.2  # the mean misfit of the last gaps, times the root of the distance
    BELOW_ROUGHNESS = 0.3
    ABOVE_LENGTH = 0.09  # of the extrapolation in log-log
    BELOW_LENGTH = 0.015
    ABOVE_UNSEEN_GROWTH = 0.15  # the slope that the curve may yet gain, times the distance
    BELOW_UNSEEN_GROWTH = 0.1
    ABOVE_STEPS = 0.6  # for memory, in place of the last four: its law's misfit, times the root of the distance, ...
    BELOW_STEPS = 2.5
    MOST_STEPS = 0.16  # ... where that misfit counts up to this; ...
    MEMORY_LENGTH = 0.035  # ... and the length, both ways
    OPEN_MEMORY = math.log(6)  # an interval of memory that is wider reaches down to the last reading
    LAST_POINTS = 6  # the roughness and the errors are those of this many last gaps and points
    LEAST_KERNEL_SHARE = 0.25  # the share of a misfit that counts as the kernel's, however noisy the timings are
    ASSUMED_MISFIT_SHARE = 0.5  # the share of the misfit that is assumed of few sizes
    HIDDEN_GROWTH = 0.03  # the share of a flat curve's last time that may be growth, ...
    HIDDEN_DEVIATIONS = 2.0  # ... on top of this multiple of its noise
    FALLING_DRIFT = 0.25  # for each unit of ln size, since scaling often stops with no sign of that in smaller counts
    MISFIT_OF_REAL_RUNS = 0.01  # a falling curve that misses its law by less is doubted less


class Slope:
    """The slope that is reported for the largest sizes."""

    EXPONENTS = np.geomspace(0.1, 12, 960)
    SPAN = math.log(8.5)  # it is taken over the last three doublings of the size, ...
    FEWEST_POINTS = 4  # ... or this many points
    MOST_NOISE = 3.0  # the noise that the kinks suggest counts up to this multiple of the misfit
    STRAIGHT_SHARE = 0.5  # a straight line is used if its squared misfit is below this share of the best formula's
    NEARLY_WHOLE = 0.25  # an exponent that is this little below a whole one is not put down to caches
    GROWN = math.log(2)  # above the least time, from where ...
    STRETCH = math.log(4)  # ... a stretch of sizes this long ...
    WAS_WHOLE = 0.15  # ... shows a whole exponent if its slope is no more above it
    # The warning that the time outgrows every power compares two equal rises, one after the other, up to the top.
    OUTGROWING_RISE = math.log(100)  # the whole rise has to be at least this
    OUTGROWING_SHARE = 0.35  # each of the two is this share of it, so both lie well above any fixed cost
    OUTGROWING_SLOPE = 5.0  # the later has to be steeper than this, ...
    OUTGROWING_GAIN = 1.1  # ... and than this multiple of the earlier


class Regimes:
    """Steps in the cost of a unit of work."""

    FEWEST_POINTS = 6  # the step's two ends, and two more on each side
    MOST_POINTS = 64  # more are binned
    LEAST_STEP = math.log(1.2)  # a smaller one is not reported
    MOST_GAPS = 3  # a step may take this many gaps, ...
    WIDEST = math.log(5)  # ... if they span less than this together
    SIDE_GAPS = 3  # the gaps on each side that give the trend
    LEVEL_POINTS = 3  # the points on each side that give the level, so that one stray point makes no step
    DEVIATIONS = 6.0  # a step exceeds this multiple of the noise
    KINKS_FOR_NOISE = 6  # noise that is judged from this many kinks is doubled, since it may have been underestimated
    NEARBY_KINKS = 8  # the noise is also judged from this many kinks close to the step, ...
    NEARBY_SHARE = 0.7  # ... and is at least this share of that
    KINK_CAP = 3.0  # kinks count up to this multiple of their median, so that other steps do not pass for noise
    NOISE_FOR_KINK = 1.1  # the noise over the mean of the kinks so capped
    SPAN_PENALTY = 2.5  # the slopes' own error grows with the step's span over that of its sides, times this
    # For each further gap, a wide step has to gain on the sharp step inside it by both of these.
    WIDER_DEVIATIONS = 3.0  # a multiple of the noise
    WIDER_SHARE = 0.1  # a share of the step


class Advice:
    """What is worth telling the user."""

    FALL = 0.1  # a smaller fall, or a smaller rise after one, may be noise on a flat curve
    DEEP_FALL = math.log(2)  # an upturn draws a warning after a fall this deep
    LEAST_GAIN = math.log(1.2)  # another size is advised if it is surely this much quicker
    FURTHEST = 1.15  # nobody pads or trims a size by a larger factor
    ABOUT_AS_GOOD = 0.1  # among sizes that gain within this of the most, the nearest is advised


class Terms:
    """Sums of terms in several parameters. Penalties are in the units of the score, which is -2 ln likelihood."""

    MOST_TERMS = 6  # in a sum that the search chooses
    # Each exponent and its penalty: of two terms that fit alike, the plainer is the likelier.
    EXPONENT_PENALTIES = ((0, 0.0), (1, 0.5), (2, 2.0), (-1, 3.0), (3, 3.0), (0.5, 4.0), (1.5, 5.0))
    LOGARITHM_PENALTIES = ((1, 3.0), (0, 6.0))  # the same for the powers that may also come with a logarithm
    TERM_PENALTY = 2.0  # for any term, on top of how well the best of so many candidates fits noise
    CONSTANT_PENALTY = 0.5  # nearly every kernel has a constant, so it needs little evidence
    # A steep term can mimic a cache effect in one corner of the data, and then ruins every extrapolation.
    USUAL_DEGREE = 3  # the total degree that is free of this penalty
    DEGREE_PENALTY = 20.0  # for each degree above it
    MOST_EVIDENCE = 150  # timings are not independent enough for thousands of rows to count as so many
    OUTLIER_MEDIANS = 6.0  # a point's weight is halved when it misses by this multiple of the median miss, ...
    OUTLIER_MARGIN = 0.01  # ... plus this
    MOST_LEVERAGE = 0.9  # bounds how much larger a point's miss is taken to be when it is left out
    OUTSIDE = 0.12  # added to the 90% half-width for each unit of ln parameter outside its measured range


class Surface:
    """The predictor in several parameters: a law, and a smooth correction towards the measurements."""

    LENGTHS = (3.0, 9.0)  # in ln parameter, over which corrections may be alike
    STRETCHES = (0.5, 2.0)  # the factors by which one parameter's length may differ, ...
    STRETCH_PENALTY = 3.0  # ... if that lowers -2 ln likelihood by this much
    ALONE_SHARE = 0.25  # of the local variance, which belongs to single parameters, ...
    ALONE_LENGTH = 0.45  # ... over this share of their lengths
    NOISE_RATIOS = (1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)  # of the variances, noise to signal
    LEVEL_DEVIATION = 3.0  # the prior deviation of a shift of all ln times, in those of the local correction
    SLOPE_DEVIATION = 2.5  # likewise of a change to an exponent, over one length
    TRUSTED_BELOW = 0.04  # a law with a smaller cross-validated error is kept whole
    LAW_SHARE = 0.5  # of any other's shape that is kept between the measurements, since it was chosen on them
    REACH = 0.5  # in ln parameter: how far past the measured range the correction's trend is followed
    OUTSIDE = 0.29  # added to the 90% half-width for each unit of ln parameter outside its measured range
    STEP_SPAN = 1.1  # in ln parameter: how far below its largest value a cache step may begin
    STEP_SHARE = 0.15  # of the faster growth that only those last values show, which is kept past them
    RIVAL_MISFIT = 6.0  # a law whose misfit is within this of the best one's cannot be told from it, ...
    RIVAL_PENALTY = 25.0  # ... if it is not this much less plain
    FAR = 1.5  # a point is far from the measurements if it is this many times their own spacing from the nearest
    UNKNOWN_SLOPE = 1.5  # the 90% half-width for each unit of ln parameter by which such a point is far
