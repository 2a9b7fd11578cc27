# Patterns of any number of points, at any radius and depth. Each is "which samples reach this level?".

cdef void fill_patterns(
    bits_t* out, const Samples* samples, int points, const double* levels, Py_ssize_t n, bint invert
) noexcept nogil:
    cdef double* patterns = samples.patterns
    cdef const double* rows[4]
    cdef Doubles bits[4]
    cdef Doubles level, pattern, start = Doubles(((<uint64_t>1 << points) - 1) * invert)
    cdef double bit = -1 if invert else 1
    cdef Py_ssize_t i
    cdef int p, t
    for p in range(0, points, 4):  # four at a time, filled up with bits that are worth nothing
        for t in range(4):
            rows[t], bits[t] = samples.rows[min(p + t, points - 1)], Doubles(bit if p + t < points else 0)
            bit *= 2
        for i in Doubles.steps(n):
            level, pattern = Doubles.load(levels + i), start
            if p > 0:
                pattern = Doubles.load(patterns + i)
            for t in range(4):
                pattern = add_where(Doubles.load(rows[t] + i) >= level, pattern, bits[t])
            if p + 4 < points:
                pattern.store(patterns + i)
            else:
                pattern.store(out + i)


cdef void reaching(
    void* out, Py_ssize_t at, const Samples* samples, int points, const double* levels, Py_ssize_t n, bint invert
) noexcept nogil:
    """From out[at] on, set bit p where sample p ≥ level; or, inverted, where it is not."""
    if points <= 8:
        fill_patterns(<uint8_t*>out + at, samples, points, levels, n, invert)
    elif points <= 16:
        fill_patterns(<uint16_t*>out + at, samples, points, levels, n, invert)
    else:
        fill_patterns(<uint32_t*>out + at, samples, points, levels, n, invert)


cdef inline Doubles least_tie(const double* reference, const double* depth, double precision) noexcept nogil:
    return Doubles.load(reference) - slack_at(Doubles.load(reference), Doubles.load(depth), precision)


cdef void not_below(
    void* out, Py_ssize_t at, const Samples* samples, int points, const double* references, double precision,
    Py_ssize_t n,
) noexcept nogil:
    cdef double* levels = samples.second_spare
    cdef Py_ssize_t i
    for i in Doubles.steps(n):
        least_tie(references + i, samples.depth + i, precision).store(levels + i)
    reaching(out, at, samples, points, levels, n, False)


cdef void fill_signs(
    bits_t* out, Ring ring, const double* x, const double* c, const double* depth, double precision, Py_ssize_t width,
    Py_ssize_t n,
) noexcept nogil:
    """`not_below` for samples that serve nothing else, and so are never stored. Four vectors at a time."""
    cdef const double* pixels[4]
    cdef Doubles weights[4]
    cdef Doubles levels[4]
    cdef Doubles patterns[4]
    cdef Doubles bit
    cdef Py_ssize_t part, i = 0, lanes = Doubles.size()
    cdef int p
    while i < n:
        for part in range(4):
            levels[part] = least_tie(c + i + part * lanes, depth + i + part * lanes, precision)
            patterns[part] = Doubles(0)
        for p in range(ring.points):
            ring.find_taps(pixels, weights, x + i, width, p)
            bit = Doubles(<int64_t>1 << p)
            if ring.taps[p] == 1:
                for part in range(4):
                    patterns[part] = add_where(
                        Doubles.load(pixels[0] + part * lanes) >= levels[part], patterns[part], bit
                    )
            else:
                for part in range(4):
                    patterns[part] = add_where(
                        interpolated(pixels, weights, part * lanes) >= levels[part], patterns[part], bit
                    )
        for part in range(4):
            patterns[part].store(out + i + part * lanes)
        i += 4 * lanes


def sign_bits(Frame frame, Ring ring, image, centre, double precision, bint negative, out):
    """Set bit p where sample p ≥ centre."""
    cdef Widened images = Widened(image, frame), centres = images if centre is image else Widened(centre, frame)
    cdef void* bits = results_of(out, frame, pattern_size(ring.points))
    cdef double depth[CHUNK]
    cdef const double* x
    cdef const double* c
    cdef Chunk chunk = BEFORE_FIRST
    memset(depth, 0, sizeof(depth))
    with nogil:
        while advance(&chunk, frame, CHUNK):
            x, c = images.of(chunk), centres.of(chunk)
            if negative:
                find_depth(depth, ring, x, frame.width, chunk.n)
            if ring.points <= 8:
                fill_signs(<uint8_t*>bits + chunk.at, ring, x, c, depth, precision, frame.width, chunk.n)
            elif ring.points <= 16:
                fill_signs(<uint16_t*>bits + chunk.at, ring, x, c, depth, precision, frame.width, chunk.n)
            else:
                fill_signs(<uint32_t*>bits + chunk.at, ring, x, c, depth, precision, frame.width, chunk.n)


def threshold_bits(
    Frame frame, Ring ring, image, centre, double precision, bint negative, thresholds, upper, lower, signs
):
    """With d = sample − centre: `upper` gets d ≥ its image's threshold, `lower` d ≤ −threshold and `signs` d ≥ 0.

    If `signs` is None, a sample that ties with the centre is in neither of the others.
    """
    cdef Widened images = Widened(image, frame), centres = images if centre is image else Widened(centre, frame)
    cdef const double* each = <double*>items_of(thresholds, frame.count, 8)
    cdef void* upper_bits = results_of(upper, frame, pattern_size(ring.points))
    cdef void* lower_bits = results_of(lower, frame, pattern_size(ring.points))
    cdef void* not_negative = NULL if signs is None else results_of(signs, frame, pattern_size(ring.points))
    cdef Samples* samples = new_samples(1)
    cdef double* high = samples.first_spare
    cdef double* low = samples.second_spare
    cdef double least = 1 if signs is None else -1
    cdef const double* c
    cdef Doubles threshold, middle, slack, distance
    cdef Chunk chunk = BEFORE_FIRST
    cdef Py_ssize_t i
    with nogil:
        while advance(&chunk, frame, CHUNK):
            sample(samples, ring, images.of(chunk), frame.width, chunk.n, negative)
            c, threshold = centres.of(chunk), Doubles(each[chunk.image])
            if not_negative:
                not_below(not_negative, chunk.at, samples, ring.points, c, precision, chunk.n)
            for i in Doubles.steps(chunk.n):
                middle = Doubles.load(c + i)
                slack = slack_at(middle, Doubles.load(samples.depth + i) + threshold, precision) + 1e-300
                distance = maximum(slack * least, threshold - slack)
                (middle + distance).store(high + i)
                (middle - distance).store(low + i)
            reaching(upper_bits, chunk.at, samples, ring.points, high, chunk.n, False)
            reaching(lower_bits, chunk.at, samples, ring.points, low, chunk.n, True)
    free(samples)


def total_distances(Frame frame, Ring ring, image, centre, counted, totals):
    """Add |sample − centre|, over all samples of the counted pixels, to the CHUNK partial sums of each image.

    Their number does not depend on the vectors' width, so neither does the rounding.
    """
    cdef Widened images = Widened(image, frame), centres = images if centre is image else Widened(centre, frame)
    cdef const uint8_t* counts = counted_of(counted, frame)
    cdef double* sums = <double*>items_of(totals, frame.count * CHUNK, 8)
    cdef Samples* samples = new_samples(1)
    cdef double* distances = samples.first_spare
    cdef double* partial
    cdef Doubles weight
    cdef Chunk chunk = BEFORE_FIRST
    cdef Py_ssize_t i
    with nogil:
        while advance(&chunk, frame, CHUNK):
            sample(samples, ring, images.of(chunk), frame.width, chunk.n, False)
            ring_total(distances, samples, ring.points, centres.of(chunk), DISTANCE, chunk.n)
            partial = sums + chunk.image * CHUNK
            for i in Doubles.steps(chunk.n):
                weight = Doubles.load(counts + chunk.within + i)
                add_where(weight > 0.0, Doubles.load(partial + i), Doubles.load(distances + i)).store(partial + i)
    free(samples)


def radial_bits(
    Frame frame, Ring ring, image, Ring inner_ring, inner_image, double precision, bint negative, above_mean,
    above_inner,
):
    """Set bit p where sample p reaches the ring's mean, and where it reaches sample p of the inner ring."""
    cdef Widened images = Widened(image, frame), inner_images = Widened(inner_image, frame)
    cdef void* mean_bits = results_of(above_mean, frame, pattern_size(ring.points))
    cdef void* inner_bits = results_of(above_inner, frame, pattern_size(ring.points))
    cdef Samples* outer = new_samples(3)
    cdef Samples* inner = outer + 1
    cdef Samples* rises = outer + 2
    cdef double* levels = outer.first_spare
    cdef Doubles here, there
    cdef Chunk chunk = BEFORE_FIRST
    cdef Py_ssize_t i
    cdef int p
    with nogil:
        while advance(&chunk, frame, CHUNK):
            sample(outer, ring, images.of(chunk), frame.width, chunk.n, negative)
            sample(inner, inner_ring, inner_images.of(chunk), frame.width, chunk.n, negative)
            ring_mean(levels, outer, ring.points, chunk.n)
            not_below(mean_bits, chunk.at, outer, ring.points, levels, precision, chunk.n)
            for p in range(ring.points):
                rises.rows[p] = rises.stored[p]
                for i in Doubles.steps(chunk.n):
                    here, there = Doubles.load(outer.rows[p] + i), Doubles.load(inner.rows[p] + i)
                    (here - there + absolute(there) * precision).store(rises.stored[p] + i)
            for i in Doubles.steps(chunk.n):
                here, there = Doubles.load(outer.depth + i), Doubles.load(inner.depth + i)
                (Doubles(0) - slack_at(Doubles(0), here + there, precision)).store(levels + i)
            reaching(inner_bits, chunk.at, rises, ring.points, levels, chunk.n, False)
    free(outer)


cdef void count_edges(
    uint8_t* out, const double* values, const double* edges, Py_ssize_t n_edges, Py_ssize_t n
) noexcept nogil:
    """How many edges each value exceeds. Four vectors at a time, which do not wait for each other."""
    cdef Doubles exceeded[4]
    cdef Py_ssize_t edge, part, i = 0, lanes = Doubles.size()
    while i < n:
        for part in range(4):
            exceeded[part] = Doubles(0)
        for edge in range(n_edges):
            for part in range(4):
                exceeded[part] = add_where(
                    Doubles.load(values + i + part * lanes) > edges[edge], exceeded[part], Doubles(1)
                )
        for part in range(4):
            exceeded[part].store(out + i + part * lanes)
        i += 4 * lanes


def ring_variance(Frame frame, Ring ring, image, double precision, bint negative, edges, out):
    """The variance of each pixel's samples; exactly 0 where they all tie.

    If each image has a row of edges, `out` gets bytes instead: how many of them the variance exceeds.
    """
    cdef Widened images = Widened(image, frame)
    cdef Py_ssize_t n_edges = 0 if edges is None else edges.shape[1]
    cdef const double* all_edges = <double*>items_of(edges, frame.count * n_edges, 8) if n_edges else NULL
    cdef void* results = results_of(out, frame, 1 if n_edges else 8)
    cdef Samples* samples = new_samples(1)
    cdef double* means = samples.first_spare
    cdef double* squares = samples.second_spare
    cdef double points = ring.points
    cdef Doubles slack, variance
    cdef Chunk chunk = BEFORE_FIRST
    cdef Py_ssize_t i
    with nogil:
        while advance(&chunk, frame, CHUNK):
            sample(samples, ring, images.of(chunk), frame.width, chunk.n, negative)
            ring_mean(means, samples, ring.points, chunk.n)
            ring_total(squares, samples, ring.points, means, SQUARED, chunk.n)
            for i in Doubles.steps(chunk.n):
                slack = slack_at(Doubles.load(means + i), Doubles.load(samples.depth + i), precision)
                variance = Doubles.load(squares + i) / points
                where(variance > slack * slack, variance, Doubles(0)).store(squares + i)
            if n_edges:
                count_edges(<uint8_t*>results + chunk.at, squares, all_edges + chunk.image * n_edges, n_edges, chunk.n)
            else:
                memcpy(<double*>results + chunk.at, squares, chunk.n * sizeof(double))
    free(samples)
