# Patterns of any number of points, at any radius and depth. Each is "which samples reach this level?".

cdef void reaching(bits_t* out, const Samples* samples, int points, const double* level, int n) noexcept nogil:
    """Set bit p where sample p ≥ level.

    The bits are summed as doubles, which keeps the loop in one vector type. Starting from 2^52 leaves the sum in the
    low bits of the double's own representation.
    """
    cdef double total[CHUNK]
    cdef uint64_t whole
    cdef double weight[4]
    cdef const double* row[4]
    cdef int p, t, i
    for i in range(n):
        total[i] = 4503599627370496.0
    for p in range(0, points, 4):
        for t in range(4):
            row[t] = samples.rows[min(p + t, points - 1)]
            weight[t] = <double>(<uint64_t>1 << (p + t)) if p + t < points else 0
        add_four_bits(total, row[0], row[1], row[2], row[3], level, weight, n)
    for i in range(n):
        memcpy(&whole, &total[i], 8)
        out[i] = <bits_t>whole


cdef inline void add_four_bits(
    doubles_out total, const double* a, const double* b, const double* c, const double* d, const double* level,
    const double* weight, int n,
) noexcept nogil:
    cdef double wa = weight[0], wb = weight[1], wc = weight[2], wd = weight[3], first, second, third, fourth
    cdef int i
    for i in range(n):
        first = wa if a[i] >= level[i] else 0.0
        second = wb if b[i] >= level[i] else 0.0
        third = wc if c[i] >= level[i] else 0.0
        fourth = wd if d[i] >= level[i] else 0.0
        total[i] += (first + second) + (third + fourth)


cdef inline void not_below(
    bits_t* out, const Samples* samples, int points, const double* reference, double precision, int n
) noexcept nogil:
    cdef double level[CHUNK]
    cdef int i
    for i in range(n):
        level[i] = reference[i] - slack_at(reference[i], samples.depth[i], precision)
    reaching(out, samples, points, level, n)


def centre_bits(
    Frame frame, Ring ring, const double[::1] image, const double[::1] centre, double precision, bint negative,
    bits_t[::1] signs, bits_t[::1] upper, bits_t[::1] lower, const double[::1] thresholds, bint ties_are_neither,
):
    """With d = sample − centre: `signs` gets d ≥ 0, `upper` d ≥ threshold and `lower` d ≤ −threshold.

    Each image has its own threshold. Either `signs`, or the thresholds and both of the others, may be None.
    """
    cdef Samples* samples = new_samples(1)
    cdef double high[CHUNK]
    cdef double low[CHUNK]
    cdef double threshold, slack, distance, least = 1 if ties_are_neither else -1
    cdef bits_t every = <bits_t>((<uint64_t>1 << ring.points) - 1)
    cdef bits_t* below
    cdef bint wants_signs = signs is not None, wants_band = upper is not None
    cdef const double* middle
    cdef Py_ssize_t at = 0
    cdef int n, i
    with nogil:
        while at < frame.length:
            n = chunk_at(frame, at, CHUNK)
            middle = &centre[frame.start + at]
            sample(samples, ring, &image[frame.start + at], frame.width, n, negative)
            if wants_signs:
                not_below(&signs[at], samples, ring.points, middle, precision, n)
            if wants_band:
                threshold = thresholds[at // frame.step]
                for i in range(n):
                    slack = slack_at(middle[i], samples.depth[i] + threshold, precision) + 1e-300
                    distance = max(threshold - slack, least * slack)
                    high[i] = middle[i] + distance
                    low[i] = middle[i] - distance
                below = &lower[at]
                reaching(&upper[at], samples, ring.points, high, n)
                reaching(below, samples, ring.points, low, n)
                for i in range(n):
                    below[i] ^= every
            at += n
    free(samples)


def total_distances(
    Frame frame, Ring ring, const double[::1] image, const double[::1] centre, const uint8_t[::1] counted,
    double[:, ::1] totals,
):
    """Add |sample − centre|, over all samples of the counted pixels, to the CHUNK partial sums of each image."""
    cdef Samples* samples = new_samples(1)
    cdef double pixel[CHUNK]
    cdef double* partial
    cdef const double* middle
    cdef const uint8_t* counts
    cdef Py_ssize_t at = 0
    cdef int n, i
    with nogil:
        while at < frame.length:
            n = chunk_at(frame, at, CHUNK)
            middle, counts = &centre[frame.start + at], &counted[at]
            sample(samples, ring, &image[frame.start + at], frame.width, n, False)
            ring_total(pixel, samples, ring.points, middle, DISTANCE, n)
            partial = &totals[at // frame.step, 0]
            for i in range(n):
                partial[i] += pixel[i] * <double><int32_t>counts[i]
            at += n
    free(samples)


def radial_bits(
    Frame frame, Ring ring, const double[::1] image, Ring inner_ring, const double[::1] inner_image, double precision,
    bint negative, bits_t[::1] above_mean, bits_t[::1] above_inner,
):
    """Set bit p where sample p reaches the ring's mean, and where it reaches sample p of the inner ring."""
    cdef Samples* outer = new_samples(3)
    cdef Samples* inner = outer + 1
    cdef Samples* rises = outer + 2
    cdef double level[CHUNK]
    cdef double* rise
    cdef const double* here
    cdef const double* there
    cdef Py_ssize_t at = 0
    cdef int n, p, i
    with nogil:
        while at < frame.length:
            n = min(CHUNK, frame.length - at)
            sample(outer, ring, &image[frame.start + at], frame.width, n, negative)
            sample(inner, inner_ring, &inner_image[frame.start + at], frame.width, n, negative)
            ring_mean(level, outer, ring.points, n)
            not_below(&above_mean[at], outer, ring.points, level, precision, n)
            for p in range(ring.points):
                here, there, rise = outer.rows[p], inner.rows[p], rises.stored[p]
                for i in range(n):
                    rise[i] = here[i] - there[i] + precision * fabs(there[i])
                rises.rows[p] = rise
            for i in range(n):
                level[i] = -slack_at(0, outer.depth[i] + inner.depth[i], precision)
            reaching(&above_inner[at], rises, ring.points, level, n)
            at += n
    free(outer)


def ring_variance(Frame frame, Ring ring, const double[::1] image, double precision, bint negative, double[::1] out):
    """The variance of each pixel's samples; exactly 0 where they all tie."""
    cdef Samples* samples = new_samples(1)
    cdef double mean[CHUNK]
    cdef double squares[CHUNK]
    cdef double slack, variance
    cdef Py_ssize_t at = 0
    cdef int n, i
    with nogil:
        while at < frame.length:
            n = min(CHUNK, frame.length - at)
            sample(samples, ring, &image[frame.start + at], frame.width, n, negative)
            ring_mean(mean, samples, ring.points, n)
            ring_total(squares, samples, ring.points, mean, SQUARED, n)
            for i in range(n):
                slack, variance = slack_at(mean[i], samples.depth[i], precision), squares[i] / ring.points
                out[at + i] = variance if variance > slack * slack else 0.0
            at += n
    free(samples)
