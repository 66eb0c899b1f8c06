/* The evaluation, which all exported models share. x holds the logarithms of the parameters, and y that of the amount. */
#ifndef PERFMODELS_RUNTIME_1
#define PERFMODELS_RUNTIME_1

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stddef.h>

enum { PM1_MOST_PARAMETERS = 20, PM1_MOST_ROWS = 700 };
enum { PM1_MULTIPLES, PM1_ALIGNED, PM1_SMALL_FACTORS, PM1_POWERS_OF_TWO };

typedef struct {
    long type;
    const double *numbers;
    double probability;
    const double *effect, *error;
} pm1_kind;

typedef struct {
    long rows;
    const double *x, *y, *low, *high;
    double deviations;
    double padding; /* a tile, 0 for the next power of two, or -1 for none */
    long measured_count;
    const double *measured, *scatter;
    long kind_rows;
    const double *kind_x;
    long kind_count;
    const pm1_kind *kinds;
} pm1_curve;

/* For each term: ln of its coefficient, the exponent of each parameter, and that of each parameter's logarithm. */
typedef struct {
    long count;
    const double *terms;
} pm1_law;

typedef struct {
    pm1_law law;
    const double *covariance;
    double offset, miss, outside;
} pm1_terms;

typedef struct {
    pm1_law law;
    const pm1_law *earlier_laws;
    long rival_count;
    const pm1_law *rivals;
    long count;
    const double *rows, *weights, *whitening, *lengths;
    double offset, miss, outside, least, unknown_slope, noise, reach, law_share, step_share;
    double alone_length, alone_share, level_doubt, slope_doubt;
} pm1_surface;

typedef struct {
    const char *name;
    int parameters;
    const double *log_ranges;
    double swing_down, swing_up;
    long point_count;
    const double *points;
    double reach, fading;
    const pm1_curve *curve; /* just one of these three is set */
    const pm1_terms *terms;
    const pm1_surface *surface;
} pm1_series;

typedef struct {
    double mean, deviation, possible;
} pm1_offset;

typedef struct {
    double below, above;
} pm1_band;

static inline double pm1_clamp(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

static inline double pm1_amount(double y) { return exp(pm1_clamp(y, -700, 700)); }

static inline double pm1_dot(const double *one, const double *other, long count) {
    double sum = 0;
    for (long i = 0; i < count; i++) sum += one[i] * other[i];
    return sum;
}

static inline double pm1_distance(const double *one, const double *other, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += (one[i] - other[i]) * (one[i] - other[i]);
    return sqrt(sum);
}

/* The last of the ascending values that is at most x, or else the first. */
static inline long pm1_row(double x, const double *xs, long count) {
    long row = 0;
    while (count > 1) {
        long half = count / 2;
        row = xs[row + half] <= x ? row + half : row;
        count -= half;
    }
    return row;
}

/* Straight between the rows of a table, and flat outside them. */
static inline double pm1_interpolate(double x, const double *xs, const double *ys, long count) {
    long row = pm1_row(x, xs, count);
    if (row == count - 1 || x <= xs[0]) return ys[row];
    return ys[row] + (ys[row + 1] - ys[row]) * (x - xs[row]) / (xs[row + 1] - xs[row]);
}

/* The largest prime factor, or some number above the limit if it is larger than that. */
static inline double pm1_largest_factor(double size, double limit) {
    double divisor = 2;
    while (divisor <= limit && divisor * divisor <= size) {
        if (fmod(size, divisor) > 0) divisor += 1;
        else size /= divisor;
    }
    return size;
}

/* How far a whole size is of a kind, from 0 to 1. */
static inline double pm1_membership(const pm1_kind *kind, double size) {
    const double *numbers = kind->numbers;
    double alignment = 1;
    if (kind->type == PM1_MULTIPLES) return fmod(size, numbers[0]) > 0 ? 0 : 1;
    if (kind->type == PM1_SMALL_FACTORS) {
        double limit = numbers[0], fading = numbers[1], doubling = numbers[2];
        double factor = fmin(pm1_largest_factor(size, limit + 1), numbers[3]);
        return factor <= limit ? 1 - fading * log1p(factor / doubling) / log1p(limit / doubling) : 0;
    }
    while (fmod(size, 2 * alignment) <= 0) alignment *= 2;
    if (kind->type == PM1_POWERS_OF_TWO) return alignment < size ? 0 : 1;
    return pm1_clamp(log2(2 * alignment / numbers[0]) / log2(2 * numbers[1] / numbers[0]), 0, 1);
}

static inline double pm1_padded(const pm1_curve *curve, double size) {
    if (curve->padding < 0) return size;
    return curve->padding > 0 ? ceil(size / curve->padding) * curve->padding : exp2(fmin(ceil(log2(size)), 1023));
}

/* What a particular size adds to the table. x is its logarithm. */
static inline pm1_offset pm1_curve_offset(const pm1_curve *curve, double size, double x) {
    pm1_offset offset = {0, 0, 0};
    if (curve->kind_count && (floor(size) < size || size > 9007199254740992.0)) {
        offset.possible = pm1_interpolate(x, curve->kind_x, curve->kinds[0].effect, curve->kind_rows);
    } else if (curve->kind_count) {
        double square = 0;
        for (long i = 0; i < curve->kind_count; i++) {
            const pm1_kind *kind = &curve->kinds[i];
            double membership = pm1_membership(kind, size);
            double effect = membership * pm1_interpolate(x, curve->kind_x, kind->effect, curve->kind_rows);
            double error = membership * pm1_interpolate(x, curve->kind_x, kind->error, curve->kind_rows);
            offset.mean += kind->probability * effect;
            square += kind->probability * (effect * effect + error * error);
        }
        offset.deviation = sqrt(fmax(square - offset.mean * offset.mean, 0));
    }
    if (curve->measured_count) {
        long row = pm1_row(size, curve->measured, curve->measured_count);
        if (fabs(curve->measured[row] - size) <= 0) {
            offset.mean += curve->scatter[row];
            offset.deviation = 0;
        }
    }
    return offset;
}

static inline double pm1_curve_y(const pm1_curve *curve, double value) {
    double size = pm1_padded(curve, value), x = log(size);
    return pm1_interpolate(x, curve->x, curve->y, curve->rows) + pm1_curve_offset(curve, size, x).mean;
}

static inline pm1_band pm1_curve_band(const pm1_curve *curve, double value) {
    double size = pm1_padded(curve, value), x = log(size);
    double y = pm1_interpolate(x, curve->x, curve->y, curve->rows);
    double below = fmax(y - pm1_interpolate(x, curve->x, curve->low, curve->rows), 1e-12);
    double above = fmax(pm1_interpolate(x, curve->x, curve->high, curve->rows) - y, 1e-12);
    pm1_offset offset = pm1_curve_offset(curve, size, x);
    pm1_band band;
    band.below = hypot(below, curve->deviations * offset.deviation) + fmax(-offset.possible, 0);
    band.above = hypot(above, curve->deviations * offset.deviation) + fmax(offset.possible, 0);
    return band;
}

static inline double pm1_log_term(const pm1_law *law, long index, const double *x, int count) {
    const double *term = law->terms + index * (1 + 2 * count);
    double y = term[0];
    for (int i = 0; i < count; i++) y += term[1 + i] * x[i] + term[1 + count + i] * log(fmax(x[i] / log(2.0), 1));
    return y;
}

static inline double pm1_log_sum(const pm1_law *law, const double *x, int count) {
    double y = pm1_log_term(law, 0, x, count);
    for (long i = 1; i < law->count; i++) {
        double term = pm1_log_term(law, i, x, count);
        y = fmax(y, term) + log1p(exp(-fabs(y - term)));
    }
    return y;
}

static inline pm1_band pm1_terms_band(const pm1_terms *terms, const double *x, int count, double outside) {
    const pm1_law *law = &terms->law;
    double total = pm1_log_sum(law, x, count), leverage = 0;
    pm1_band band;
    for (long i = 0; i < law->count; i++) {
        for (long j = 0; j < law->count; j++) {
            double shares = exp(pm1_log_term(law, i, x, count) + pm1_log_term(law, j, x, count) - 2 * total);
            leverage += shares * terms->covariance[i * law->count + j];
        }
    }
    band.below = band.above = terms->miss * sqrt(1 + fmax(leverage, 0)) + terms->outside * outside;
    return band;
}

static inline double pm1_in_range(const pm1_series *series, const double *x, int axis) {
    return pm1_clamp(x[axis], series->log_ranges[2 * axis], series->log_ranges[2 * axis + 1]);
}

static inline double pm1_outside(const pm1_series *series, const double *x) {
    double sum = 0;
    for (int i = 0; i < series->parameters; i++) sum += fmax(fabs(x[i] - pm1_in_range(series, x, i)) - 1e-12, 0);
    return sum;
}

/* The distance to the nearest measured combination, fading to 0 where that is not far. */
static inline double pm1_unknown(const pm1_series *series, const double *x) {
    double distance = DBL_MAX;
    if (!series->point_count) return 0;
    for (long i = 0; i < series->point_count; i++) {
        distance = fmin(distance, pm1_distance(x, series->points + i * series->parameters, series->parameters));
    }
    return distance * pm1_clamp((distance / series->reach - 1) / series->fading, 0, 1);
}

static inline double pm1_matern(double distance) { return (1 + sqrt(3.0) * distance) * exp(-sqrt(3.0) * distance); }

static inline double pm1_covariance(const pm1_surface *surface, const double *one, const double *other, int count) {
    double alone = 0, together = pm1_matern(pm1_distance(one, other, count));
    double trend = pow(surface->level_doubt, 2) + pow(surface->slope_doubt, 2) * pm1_dot(one, other, count);
    for (int i = 0; i < count; i++) alone += pm1_matern(fabs(one[i] - other[i]) / surface->alone_length) / count;
    return (1 - surface->alone_share) * together + surface->alone_share * alone + trend;
}

/* Fills in a point's covariance with each measured one, and gives its own variance. */
static inline double pm1_covariances(const pm1_series *series, const double *x, double *covariances) {
    const pm1_surface *surface = series->surface;
    int count = series->parameters;
    double scaled[PM1_MOST_PARAMETERS] = {0};
    for (int i = 0; i < count; i++) {
        scaled[i] = (x[i] - (series->log_ranges[2 * i] + series->log_ranges[2 * i + 1]) / 2) / surface->lengths[i];
    }
    for (long i = 0; i < surface->count; i++) {
        covariances[i] = pm1_covariance(surface, scaled, surface->rows + i * count, count);
    }
    return pm1_covariance(surface, scaled, scaled, count);
}

/* What the law gains past the data that only its last values support. */
static inline double pm1_doubtful_rise(const pm1_series *series, const double *x) {
    const pm1_law *law = &series->surface->law;
    int count = series->parameters;
    double doubtful = 0, at_edge[PM1_MOST_PARAMETERS] = {0};
    for (int axis = 0; axis < count; axis++) {
        const pm1_law *earlier = &series->surface->earlier_laws[axis];
        double edge = series->log_ranges[2 * axis + 1], supported;
        if (!earlier->count || x[axis] <= edge) continue;
        for (int i = 0; i < count; i++) at_edge[i] = i == axis ? edge : x[i];
        supported = fmax(pm1_log_sum(earlier, x, count) - pm1_log_sum(earlier, at_edge, count), x[axis] - edge);
        doubtful += fmax(pm1_log_sum(law, x, count) - pm1_log_sum(law, at_edge, count) - supported, 0);
    }
    return doubtful;
}

static inline double pm1_surface_y(const pm1_series *series, const double *x) {
    const pm1_surface *surface = series->surface;
    int count = series->parameters;
    double close_by[PM1_MOST_PARAMETERS] = {0}, covariances[PM1_MOST_ROWS], y;
    for (int i = 0; i < count; i++) {
        double edge = pm1_in_range(series, x, i);
        close_by[i] = edge + surface->reach * tanh((x[i] - edge) / surface->reach);
    }
    pm1_covariances(series, close_by, covariances);
    y = pm1_log_sum(&surface->law, x, count) + pm1_dot(covariances, surface->weights, surface->count);
    y -= (1 - surface->law_share) * pm1_log_sum(&surface->law, close_by, count);
    return y - (1 - surface->step_share) * pm1_doubtful_rise(series, x) + surface->offset;
}

static inline pm1_band pm1_surface_band(const pm1_series *series, const double *x) {
    const pm1_surface *surface = series->surface;
    const double *row = surface->whitening;
    int count = series->parameters;
    double edges[PM1_MOST_PARAMETERS] = {0}, covariances[PM1_MOST_ROWS], variance, inside, lowest = 0, highest = 0;
    double doubtful = pm1_doubtful_rise(series, x), beyond = surface->outside * pm1_outside(series, x);
    pm1_band band;
    for (int i = 0; i < count; i++) edges[i] = pm1_in_range(series, x, i);
    variance = pm1_covariances(series, edges, covariances);
    for (long start = 0; start < surface->count; start++) {
        variance -= pow(pm1_dot(row, covariances + start, surface->count - start), 2);
        row += surface->count - start;
    }
    inside = fmax(surface->miss * sqrt(fmax(variance, 0) + surface->noise), surface->least);
    inside = hypot(inside, surface->unknown_slope * pm1_unknown(series, edges));
    for (long i = 0; i < surface->rival_count; i++) {
        double gap = pm1_log_sum(&surface->rivals[i], edges, count) - pm1_log_sum(&surface->law, edges, count);
        lowest = fmin(lowest, gap);
        highest = fmax(highest, gap);
    }
    band.below = hypot(inside, lowest) + hypot(beyond, surface->step_share * doubtful);
    band.above = hypot(inside, highest) + hypot(beyond, (1 - surface->step_share) * doubtful);
    return band;
}

static inline void pm1_logarithms(const pm1_series *series, const double *values, double *x) {
    for (int i = 0; i < series->parameters; i++) x[i] = log(values[i]);
}

static inline double pm1_parameters_y(const pm1_series *series, const double *values) {
    double x[PM1_MOST_PARAMETERS] = {0};
    pm1_logarithms(series, values, x);
    if (series->surface) return pm1_surface_y(series, x);
    return pm1_log_sum(&series->terms->law, x, series->parameters) + series->terms->offset;
}

static inline double pm1_y(const pm1_series *series, const double *values) {
    return series->curve ? pm1_curve_y(series->curve, values[0]) : pm1_parameters_y(series, values);
}

/* The number of the series that is asked for, where -1 asks for the fastest. For a bad argument it is -1. */
static inline int pm1_choose(const pm1_series *all, int count, int arch, const double *values) {
    int is_valid = arch >= -1 && arch < count, best = 0;
    double least = DBL_MAX;
    for (int i = 0; i < all->parameters; i++) is_valid = is_valid && values[i] > 0 && values[i] < 1e308;
    if (!is_valid) {
        errno = EDOM;
        return -1;
    }
    if (arch >= 0 || count == 1) return count == 1 ? 0 : arch;
    for (int i = 0; i < count; i++) {
        double y = pm1_y(&all[i], values);
        if (y < least) {
            least = y;
            best = i;
        }
    }
    return best;
}

static inline double pm1_predict(const pm1_series *all, int chosen, const double *values) {
    return chosen < 0 ? nan("") : pm1_amount(pm1_y(&all[chosen], values));
}

static inline int pm1_interval(const pm1_series *all, int chosen, const double *values, double *low, double *high) {
    const pm1_series *series = &all[chosen < 0 ? 0 : chosen];
    double x[PM1_MOST_PARAMETERS] = {0}, y;
    pm1_band band;
    *low = *high = nan("");
    if (chosen < 0) return -1;
    pm1_logarithms(series, values, x);
    if (series->curve) band = pm1_curve_band(series->curve, values[0]);
    else if (series->surface) band = pm1_surface_band(series, x);
    else band = pm1_terms_band(series->terms, x, series->parameters, pm1_outside(series, x));
    y = pm1_y(series, values);
    *low = pm1_amount(y - hypot(band.below, series->swing_down));
    *high = pm1_amount(y + hypot(band.above, series->swing_up));
    return 0;
}

static inline int pm1_extrapolates(const pm1_series *all, int chosen, const double *values) {
    double x[PM1_MOST_PARAMETERS] = {0};
    if (chosen < 0) return -1;
    pm1_logarithms(&all[chosen], values, x);
    return pm1_outside(&all[chosen], x) > 0 || pm1_unknown(&all[chosen], x) > 0;
}

#endif
