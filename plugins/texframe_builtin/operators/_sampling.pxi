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
    double storage[(MAX_POINTS + 5) * CHUNK]  # for the rows below, each `aligned`
    double* stored[MAX_POINTS]
    const double* rows[MAX_POINTS]  # stored, or the image's own pixels
    # The largest negative magnitude that went into a pixel's samples: see `slack_at`.
    double* depth
    double* patterns  # for `reaching`
    double* first_spare
    double* second_spare


@cython.final
cdef class Ring:
    """For each sample, the one to four pixels that it is interpolated from, as (row, column, weight)."""

    cdef readonly int points
    cdef int taps[MAX_POINTS]
    cdef Py_ssize_t row[MAX_POINTS][4]
    cdef Py_ssize_t column[MAX_POINTS][4]
    cdef double weight[MAX_POINTS][4]
    cdef int distinct  # how many pixels the samples have between them
    cdef int one_use[4 * MAX_POINTS]  # of each, as 4·p + t

    def __init__(self, samples):
        if not 0 < len(samples) <= MAX_POINTS:
            raise ValueError("a ring has 1 to 32 samples")
        self.points = len(samples)
        for p, taps in enumerate(samples):
            self.taps[p] = len(taps)
            for t in range(4):
                self.row[p][t], self.column[p][t], self.weight[p][t] = taps[t] if t < len(taps) else (*taps[0][:2], 0)
        uses = {tap[:2]: 4 * p + t for p, taps in enumerate(samples) for t, tap in enumerate(taps)}
        self.distinct = len(uses)
        for p, use in enumerate(uses.values()):
            self.one_use[p] = use

    cdef inline const double* pixels(self, const double* at, Py_ssize_t width, int p, int t) noexcept nogil:
        return at + self.row[p][t] * width + self.column[p][t]

    cdef inline void find_taps(
        self, const double** pixels, Doubles* weights, const double* at, Py_ssize_t width, int p
    ) noexcept nogil:
        """Four of each. A sample with fewer repeats its first pixel, with no weight."""
        cdef int t
        for t in range(4):
            pixels[t], weights[t] = self.pixels(at, width, p, t), Doubles(self.weight[p][t])


cdef void sample(
    Samples* out, Ring ring, const double* at, Py_ssize_t width, Py_ssize_t n, bint negative
) noexcept nogil:
    cdef const double* pixels[4]
    cdef Doubles weights[4]
    cdef double* stored
    cdef Py_ssize_t i
    cdef int p
    for p in range(ring.points):
        ring.find_taps(pixels, weights, at, width, p)
        out.rows[p] = pixels[0]
        if ring.taps[p] > 1:
            out.rows[p] = stored = out.stored[p]
            for i in Doubles.steps(n):
                interpolated(pixels, weights, i).store(stored + i)
    if negative:
        find_depth(out.depth, ring, at, width, n)


cdef inline void find_depth(double* depth, Ring ring, const double* at, Py_ssize_t width, Py_ssize_t n) noexcept nogil:
    cdef const double* pixels[5]
    cdef Doubles least, deepest = Doubles(0)
    cdef Py_ssize_t i
    cdef int first, t, use
    for first in range(0, ring.distinct, 5):  # five at a time, filled up with the last
        for t in range(5):
            use = ring.one_use[min(first + t, ring.distinct - 1)]
            pixels[t] = ring.pixels(at, width, use // 4, use % 4)
        for i in Doubles.steps(n):
            least = Doubles.load(pixels[0] + i)
            for t in range(1, 5):
                least = minimum(least, Doubles.load(pixels[t] + i))
            if first > 0:
                deepest = Doubles.load(depth + i)
            maximum(Doubles(0) - least, deepest).store(depth + i)


cdef inline Doubles interpolated(const double** pixels, const Doubles* weights, Py_ssize_t i) noexcept nogil:
    cdef Doubles terms[4]
    cdef int t
    for t in range(4):
        terms[t] = Doubles.load(pixels[t] + i) * weights[t]
    # Paired so that a mirrored neighbourhood, which swaps the middle two, rounds alike.
    return (terms[0] + terms[3]) + (terms[1] + terms[2])


cdef inline Doubles slack_at(Doubles level, Doubles depth, double precision) noexcept nogil:
    """How far below `level` a sample still ties with it.

    A sample's rounding error scales with the sum of its terms' magnitudes. Near a tie that sum is the level itself,
    unless negative pixels cancel positive ones, which `depth` bounds.
    """
    return (absolute(level) + depth) * precision


cdef inline void ring_total(
    double* total, const Samples* samples, int points, const double* origin, int measure, Py_ssize_t n
) noexcept nogil:
    """Sum each pixel's samples: as they are, or their DISTANCE or SQUARED distance from `origin`."""
    cdef const double* rows[4]
    cdef Doubles terms[4]
    cdef Doubles four
    cdef Py_ssize_t i
    cdef int p, t
    for p in range(0, points, 4):  # four at a time, filled up with rows that add nothing
        for t in range(4):
            rows[t] = samples.rows[p + t] if p + t < points else origin
        for i in Doubles.steps(n):
            for t in range(4):
                terms[t] = measured(Doubles.load(rows[t] + i), Doubles.load(origin + i), measure)
            four = (terms[0] + terms[1]) + (terms[2] + terms[3])
            if p > 0:
                four += Doubles.load(total + i)
            four.store(total + i)


cdef inline Doubles measured(Doubles value, Doubles origin, int measure) noexcept nogil:
    if measure == PLAIN:
        return value
    if measure == DISTANCE:
        return absolute(value - origin)
    return (value - origin) * (value - origin)


cdef void ring_mean(double* mean, const Samples* samples, int points, Py_ssize_t n) noexcept nogil:
    cdef double share = 1.0 / points
    cdef Py_ssize_t i
    ring_total(mean, samples, points, ZEROS, PLAIN, n)
    for i in Doubles.steps(n):
        (Doubles.load(mean + i) * share).store(mean + i)


cdef Samples* new_samples(int count) except NULL:
    cdef Samples* samples = <Samples*>malloc(count * sizeof(Samples))
    cdef Samples* own
    cdef double* row
    cdef int which, p
    if samples == NULL:
        raise MemoryError
    for which in range(count):
        own = samples + which
        row = <double*>aligned(own.storage)
        own.depth, own.patterns, own.first_spare, own.second_spare = row, row + CHUNK, row + 2 * CHUNK, row + 3 * CHUNK
        memset(own.depth, 0, CHUNK * sizeof(double))
        for p in range(MAX_POINTS):
            own.stored[p] = row + (4 + p) * CHUNK
    return samples
