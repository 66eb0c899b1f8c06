/* The STREAM triad, for examples/shared_library.py. C++ needs extern "C", and Fortran bind(C). */
#include <stddef.h>

void triad(size_t n, double *a, const double *b, const double *c, double scalar) {
    for (size_t i = 0; i < n; i++) a[i] = b[i] + scalar * c[i];
}
