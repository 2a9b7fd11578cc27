# Exact comparisons of eight samples with their centre. The diagonals' bits come first, from wide sums. The samples on
# the axes are pixels, and add theirs in their own narrow type.

ctypedef Vector[int16_t] Shorts

cdef enum:
    DIAGONAL_BITS = 0b10101010
    ROOT_2_LESS_1 = 27146  # over 2^16. Its product with any slope up to 510 has the true floor.


cdef inline Vector[pixel_t] gap(Vector[pixel_t] a, Vector[pixel_t] b) noexcept nogil:
    return maximum(a, b) - minimum(a, b)


cdef inline Vector[pixel_t] with_axes(
    Vector[pixel_t] pattern, const pixel_t* x, const pixel_t* c, Py_ssize_t width, Py_ssize_t radius, bint by_size,
    pixel_t least,
) noexcept nogil:
    """Set the bits of the axes that reach the centre; or, by size, that are at least `least` from it."""
    cdef Vector[pixel_t] pixel, centre = Vector[pixel_t].load(c)
    cdef int p
    for p in range(0, 8, 2):
        pixel = Vector[pixel_t].load(on_axis(x, width, radius, p))
        if by_size:
            pattern = add_where(gap(pixel, centre) >= least, pattern, Vector[pixel_t](1 << p))
        else:
            pattern = add_where(pixel >= centre, pattern, Vector[pixel_t](1 << p))
    return pattern


cdef inline void add_axes(
    uint8_t* bits, const pixel_t* x, const pixel_t* c, Py_ssize_t width, Py_ssize_t n, Py_ssize_t radius,
    bint by_size, pixel_t least,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in Vector[pixel_t].steps(n):
        with_axes[pixel_t](Vector[pixel_t].load(bits + i), x + i, c + i, width, radius, by_size, least).store(bits + i)


cdef inline Shorts unit_signs(const uint8_t* x, const uint8_t* c, Py_ssize_t width) noexcept nogil:
    """The diagonals' signs for every other pixel, on a circle of radius 1, for which 16 bits are enough.

    Twice a sample is near + far + (√2 − 1)·(sides − 2·near). All else is whole, so the product's floor decides alike.
    """
    cdef Shorts near = every_other(x), level = near, pattern = Shorts(DIAGONAL_BITS), slope, value
    cdef Py_ssize_t down, across
    cdef int p
    if c != x:
        level = every_other(c) + every_other(c) - near
    for p in range(1, 8, 2):
        down, across = down_of(width, p), across_of(p)
        slope = (every_other(x + down) - (near + near)) + every_other(x + across)
        value = every_other(x + down + across) + high_product(slope, Shorts(ROOT_2_LESS_1))
        pattern = add_where(value < level, pattern, Shorts(-(1 << p)))
    return pattern


cdef inline Shorts weighed_square(
    const uint8_t* x, Py_ssize_t width, int p, int8_t near, int8_t side, int8_t far
) noexcept nogil:
    """The four pixels around diagonal p, for every other centre. `x` is the near one."""
    cdef const uint8_t* outer = x + down_of(width, p)
    if across_of(p) > 0:
        return weighed_pairs(x, near, side) + weighed_pairs(outer, side, far)
    return weighed_pairs(x - 1, side, near) + weighed_pairs(outer - 1, far, side)


cdef inline Shorts wider_signs(const uint8_t* x, const uint8_t* c, Py_ssize_t width, WholeRing ring) noexcept nogil:
    """The same on any circle: the floor of a scaled sample is a sum with small weights, plus a share of its slope."""
    cdef Shorts level = weighed_pairs(c, ring.scale, 0), pattern = Shorts(DIAGONAL_BITS), slope, value
    cdef const uint8_t* near
    cdef int p
    for p in range(1, 8, 2):
        near = x + ring.k * (down_of(width, p) + across_of(p))
        slope = weighed_square(near, width, p, -2 * ring.k - 2, 2 * ring.k + 1, -2 * ring.k)
        value = weighed_square(near, width, p, ring.near, ring.side, ring.far) + high_product(slope, Shorts(ring.rest))
        pattern = add_where(value < level, pattern, Shorts(-(1 << p)))
    return pattern


cdef inline void byte_signs(
    uint8_t* bits, const uint8_t* x, const uint8_t* c, Py_ssize_t width, Py_ssize_t n, WholeRing ring
) noexcept nogil:
    cdef Vector[uint8_t] diagonals
    cdef Py_ssize_t i
    if ring.radius == 1 and ring.rest:  # which a square has not
        for i in Vector[uint8_t].steps(n):
            diagonals = interleaved(unit_signs(x + i, c + i, width), unit_signs(x + i + 1, c + i + 1, width))
            with_axes[uint8_t](diagonals, x + i, c + i, width, 1, False, 0).store(bits + i)
    else:
        for i in Vector[uint8_t].steps(n):
            diagonals = interleaved(
                wider_signs(x + i, c + i, width, ring), wider_signs(x + i + 1, c + i + 1, width, ring)
            )
            with_axes[uint8_t](diagonals, x + i, c + i, width, ring.radius, False, 0).store(bits + i)


cdef inline void byte_sizes(
    uint8_t* bits, const uint8_t* x, const uint8_t* c, Py_ssize_t width, Py_ssize_t n, WholeRing ring, int32_t least
) noexcept nogil:
    """Set the bits of the diagonals that are at least `least` from the centre.

    The differences are under 2^25, so each of their top seven bits is the sign, and the pattern is gathered there.
    """
    cdef Vector[int32_t] start, difference, pattern
    cdef Py_ssize_t i
    cdef int p
    for i in Vector[int32_t].steps(n):
        start = Vector[int32_t].load(c + i) * <int32_t>-ring.scale
        pattern = Vector[int32_t](<uint32_t>DIAGONAL_BITS << 24)
        for p in range(1, 8, 2):
            difference = absolute(add_light_diagonal(start, x + i, width, ring, p)) - least
            pattern = pattern ^ (difference & <int32_t>(<uint32_t>1 << (24 + p)))
        (pattern >> 24).store(bits + i)


cdef inline void short_diagonals(
    uint8_t* bits, const uint16_t* x, const uint16_t* c, Py_ssize_t width, Py_ssize_t n, WholeRing ring, bint by_size,
    double least,
) noexcept nogil:
    cdef double room[COLUMNS_ROOM]
    cdef double* columns = <double*>aligned(room)
    cdef Doubles centre, value, pattern
    cdef Py_ssize_t i
    cdef int p
    weigh_columns[double, uint16_t](columns, x, width, n, ring)
    for i in Doubles.steps(n):
        centre, pattern = Doubles.load(c + i) * <double>ring.scale, Doubles(DIAGONAL_BITS)
        for p in range(1, 8, 2):
            value = heavy_diagonal(columns + i, ring.k, p)
            if by_size:
                pattern = add_where(absolute(value - centre) < least, pattern, Doubles(-(1 << p)))
            else:
                pattern = add_where(value < centre, pattern, Doubles(-(1 << p)))
        pattern.store(bits + i)


cdef void chunk_signs(
    uint8_t* bits, const pixel_t* x, const pixel_t* c, Py_ssize_t width, Py_ssize_t n, WholeRing ring
) noexcept nogil:
    """Set bit p where sample p ≥ centre."""
    if pixel_t is uint8_t:
        byte_signs(bits, x, c, width, n, ring)
    else:
        short_diagonals(bits, x, c, width, n, ring, False, 0)
        add_axes[pixel_t](bits, x, c, width, n, ring.radius, False, 0)


cdef void code_sizes(
    uint8_t* codes, const pixel_t* x, const pixel_t* c, const uint8_t* signs, const uint8_t* bright, Frame frame,
    WholeRing ring, const double* thresholds,
) noexcept nogil:
    cdef uint8_t room[WHOLE_CHUNK + VECTOR_BYTES]
    cdef uint8_t* bits = <uint8_t*>aligned(room)
    cdef Chunk chunk = BEFORE_FIRST
    cdef double threshold
    cdef int64_t least = 0
    cdef Py_ssize_t at
    while advance(&chunk, frame, WHOLE_CHUNK):
        at, threshold = chunk.at, max(thresholds[chunk.image], 0)
        if threshold <= <pixel_t>-1:
            if chunk.within == 0:
                least = least_reaching(ring, threshold)
            if pixel_t is uint16_t:
                short_diagonals(bits, x + at, c + at, frame.width, chunk.n, ring, True, least)
            else:
                byte_sizes(bits, x + at, c + at, frame.width, chunk.n, ring, least)
            add_axes[pixel_t](bits, x + at, c + at, frame.width, chunk.n, ring.radius, True, <pixel_t>ceil(threshold))
        else:  # no difference is that large
            memset(bits, 0, chunk.n)
        completed_codes(codes + at, signs + at, bits, bright + at, chunk.n)


def whole_size_codes(Frame frame, WholeRing ring, image, centre, thresholds, signs, bright, out):
    """The `completed_codes` of the signs, and of the samples whose distance reaches their image's threshold."""
    cdef Py_ssize_t itemsize = pixel_size(image)
    cdef const void* x = pixels_of(image, frame, itemsize)
    cdef const void* c = pixels_of(centre, frame, itemsize)
    cdef const double* each = <double*>items_of(thresholds, frame.count, 8)
    cdef const uint8_t* bits = <uint8_t*>results_of(signs, frame, 1)
    cdef const uint8_t* is_bright = <uint8_t*>results_of(bright, frame, 1)
    cdef uint8_t* codes = <uint8_t*>results_of(out, frame, 1)
    with nogil:
        if itemsize == 1:
            code_sizes[uint8_t](codes, <uint8_t*>x, <uint8_t*>c, bits, is_bright, frame, ring, each)
        else:
            code_sizes[uint16_t](codes, <uint16_t*>x, <uint16_t*>c, bits, is_bright, frame, ring, each)


cdef inline Vector[uint32_t] flipped_sums(
    const pixel_t* x, Vector[pixel_t] flip, Vector[pixel_t] counts
) noexcept nogil:
    return partial_sums((Vector[pixel_t].load(x) ^ flip) & counts)


cdef void add_differences(
    int64_t* totals, const pixel_t* x, const pixel_t* c, const uint8_t* signs, const uint8_t* counted, Frame frame,
    WholeRing ring,
) noexcept nogil:
    """Flipping a byte's bits turns x into 255 − x. So flipping a pixel and its centre negates their difference."""
    cdef Vector[uint32_t] axes, nears, sides, fars, centres
    cdef Vector[pixel_t] counts, pattern, flip, pixel, zero = Vector[pixel_t](0), ones = Vector[pixel_t](<pixel_t>-1)
    cdef Chunk chunk = BEFORE_FIRST
    cdef const pixel_t* near
    cdef int64_t* own
    cdef Py_ssize_t i, at, down, across
    cdef int p
    while advance(&chunk, frame, SUM_CHUNK):
        axes = nears = sides = fars = centres = Vector[uint32_t](0)
        for i in Vector[pixel_t].steps(chunk.n):
            at = chunk.at + i
            counts, pattern = zero - Vector[pixel_t].load(counted + chunk.within + i), Vector[pixel_t].load(signs + at)
            for p in range(0, 8, 2):
                pixel = Vector[pixel_t].load(on_axis(x + at, frame.width, ring.radius, p))
                axes += partial_sums(gap(pixel, Vector[pixel_t].load(c + at)) & counts)
            for p in range(1, 8, 2):
                down, across = down_of(frame.width, p), across_of(p)
                near = x + at + ring.k * (down + across)
                flip = where(pattern & Vector[pixel_t](1 << p) == zero, ones, zero)
                nears += flipped_sums(near, flip, counts)
                sides += flipped_sums(near + down, flip, counts) + flipped_sums(near + across, flip, counts)
                fars += flipped_sums(near + down + across, flip, counts)
                centres += flipped_sums(c + at, flip, counts)
        own = totals + 4 * chunk.image
        own[0] += sum_of(axes)
        own[1] += sum_of(nears) - sum_of(centres)
        own[2] += sum_of(sides) - 2 * sum_of(centres)
        own[3] += sum_of(fars) - sum_of(centres)


def whole_differences(Frame frame, WholeRing ring, image, centre, signs, counted, totals):
    """Four sums for each image, of ±(pixel − centre) with the sign of the sample that the pixel is part of.

    They are over the counted pixels' axes, and their diagonals' near, side and far pixels.
    """
    cdef Py_ssize_t itemsize = pixel_size(image)
    cdef const void* x = pixels_of(image, frame, itemsize)
    cdef const void* c = pixels_of(centre, frame, itemsize)
    cdef const uint8_t* bits = <uint8_t*>results_of(signs, frame, 1)
    cdef const uint8_t* counts = counted_of(counted, frame)
    cdef int64_t* sums = <int64_t*>items_of(totals, 4 * frame.count, 8)
    with nogil:
        if itemsize == 1:
            add_differences[uint8_t](sums, <uint8_t*>x, <uint8_t*>c, bits, counts, frame, ring)
        else:
            add_differences[uint16_t](sums, <uint16_t*>x, <uint16_t*>c, bits, counts, frame, ring)
