# Bilinear samples on a circle, in double precision, for a chunk of pixels that fits the first-level cache.

cpdef enum:
    MAX_POINTS = 32
    CHUNK = 128

cdef enum:
    PLAIN
    DISTANCE
    SQUARED

cdef double ZEROS[CHUNK]


cdef struct Samples:
    double storage[(MAX_POINTS + 1) * CHUNK]
    double* stored[MAX_POINTS]
    const double* rows[MAX_POINTS]
    # The largest negative magnitude that went into a pixel's samples: see `slack_at`.
    double depth[CHUNK]


@cython.final
cdef class Ring:
    """For each sample, the one to four pixels that it is interpolated from, as (row, column, weight)."""

    cdef readonly int points
    cdef int taps[MAX_POINTS]
    cdef Py_ssize_t row[MAX_POINTS][4]
    cdef Py_ssize_t column[MAX_POINTS][4]
    cdef double weight[MAX_POINTS][4]

    def __init__(self, samples):
        if not 0 < len(samples) <= MAX_POINTS:
            raise ValueError("a ring has 1 to 32 samples")
        self.points = len(samples)
        for p, taps in enumerate(samples):
            self.taps[p] = len(taps)
            for t in range(4):
                self.row[p][t], self.column[p][t], self.weight[p][t] = taps[t] if t < len(taps) else (*taps[0][:2], 0)

    cdef inline const double* pixels(self, const double* at, Py_ssize_t width, int p, int t) noexcept nogil:
        return at + self.row[p][t] * width + self.column[p][t]


cdef inline void interpolate(
    doubles_out out, doubles_out depth, const double* a, const double* b, const double* c, const double* d,
    const double* weight, int n, bint negative,
) noexcept nogil:
    cdef double wa = weight[0], wb = weight[1], wc = weight[2], wd = weight[3]
    cdef int i
    for i in range(n):
        # Paired so that a mirrored neighbourhood, which swaps b and c, rounds alike.
        out[i] = (wa * a[i] + wd * d[i]) + (wb * b[i] + wc * c[i])
        if negative:
            depth[i] = max(depth[i], -min(min(a[i], b[i]), min(c[i], d[i])))


cdef void sample(Samples* out, Ring ring, const double* at, Py_ssize_t width, int n, bint negative) noexcept nogil:
    cdef int p, i
    cdef const double* pixels
    if negative:
        memset(out.depth, 0, sizeof(out.depth))
    for p in range(ring.points):
        out.rows[p] = pixels = ring.pixels(at, width, p, 0)
        if ring.taps[p] > 1:
            out.rows[p] = out.stored[p]
            interpolate(
                out.stored[p], out.depth, pixels, ring.pixels(at, width, p, 1), ring.pixels(at, width, p, 2),
                ring.pixels(at, width, p, 3), ring.weight[p], n, negative,
            )
        elif negative:
            for i in range(n):
                out.depth[i] = max(out.depth[i], -pixels[i])


cdef inline double slack_at(double level, double depth, double precision) noexcept nogil:
    """How far below `level` a sample still ties with it.

    A sample's rounding error scales with the sum of its terms' magnitudes. Near a tie that sum is the level itself,
    unless negative pixels cancel positive ones, which `depth` bounds.
    """
    return precision * (fabs(level) + depth)


cdef void ring_total(
    doubles_out total, const Samples* samples, int points, const double* origin, int measure, int n
) noexcept nogil:
    """Sum each pixel's samples: as they are, or their DISTANCE or SQUARED distance from `origin`."""
    cdef const double* a
    cdef const double* b
    cdef const double* c
    cdef const double* d
    cdef double o
    cdef int p, i
    memset(total, 0, n * sizeof(double))
    for p in range(0, points, 4):  # four at a time, filled up with rows that add nothing
        a = samples.rows[p]
        b = samples.rows[p + 1] if p + 1 < points else origin
        c = samples.rows[p + 2] if p + 2 < points else origin
        d = samples.rows[p + 3] if p + 3 < points else origin
        if measure == PLAIN:
            for i in range(n):
                total[i] += (a[i] + b[i]) + (c[i] + d[i])
        elif measure == DISTANCE:
            for i in range(n):
                o = origin[i]
                total[i] += (fabs(a[i] - o) + fabs(b[i] - o)) + (fabs(c[i] - o) + fabs(d[i] - o))
        else:
            for i in range(n):
                o = origin[i]
                total[i] += (square(a[i] - o) + square(b[i] - o)) + (square(c[i] - o) + square(d[i] - o))


cdef inline double square(double x) noexcept nogil:
    return x * x


cdef void ring_mean(doubles_out mean, const Samples* samples, int points, int n) noexcept nogil:
    cdef double share = 1.0 / points
    cdef int i
    ring_total(mean, samples, points, ZEROS, PLAIN, n)
    for i in range(n):
        mean[i] *= share


cdef Samples* new_samples(int count) except NULL:
    cdef Samples* samples = <Samples*>malloc(count * sizeof(Samples))
    cdef int which, p
    if samples == NULL:
        raise MemoryError
    for which in range(count):
        memset(samples[which].depth, 0, sizeof(samples.depth))
        for p in range(MAX_POINTS):  # on cache lines, which no vector then straddles
            samples[which].stored[p] = <double*>((<size_t>&samples[which].storage[p * CHUNK] + 63) & ~<size_t>63)
    return samples
