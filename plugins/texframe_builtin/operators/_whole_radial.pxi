# Exact comparisons of eight samples with their ring's mean, and with the ring inside it.

cdef struct RadialRing:
    WholeRing ring
    const void* image
    const void* inner_image  # what the next ring is compared with: the same, except under opponent colour
    uint8_t* codes


cdef void compare_with_ring(
    uint8_t* above_mean, uint8_t* above_inner, lane_t* diagonals, bint is_first, const pixel_t* x, Py_ssize_t width,
    Py_ssize_t n, WholeRing ring,
) noexcept nogil:
    """All of `above_mean`, and the diagonals of `above_inner`.

    `diagonals` holds the inner ring's, in four rows, and gets this ring's in their place. For the first ring it holds
    the centre, in the last row.
    """
    cdef lane_t room[COLUMNS_ROOM]
    cdef lane_t* columns = <lane_t*>aligned(room)
    cdef const lane_t* last = diagonals + 3 * WHOLE_CHUNK
    cdef Py_ssize_t back = 0 if is_first else WHOLE_CHUNK
    cdef lane_t scale = ring.scale
    cdef Vector[lane_t] samples[8]
    cdef Vector[lane_t] inner, total, mean, pattern
    cdef Py_ssize_t i
    cdef int p
    weigh_columns[lane_t, pixel_t](columns, x, width, n, ring)
    for i in Vector[lane_t].steps(n):
        total, pattern = Vector[lane_t](0), Vector[lane_t](DIAGONAL_BITS)
        for p in range(1, 8, 2):
            samples[p - 1] = Vector[lane_t].load(on_axis(x + i, width, ring.radius, p - 1)) * scale
            samples[p] = heavy_diagonal(columns + i, ring.k, p)
            inner = Vector[lane_t].load(last - (3 - p // 2) * back + i)
            total += samples[p - 1] + samples[p]
            pattern = add_where(samples[p] < inner, pattern, Vector[lane_t](-(1 << p)))
            samples[p].store(diagonals + p // 2 * WHOLE_CHUNK + i)
        pattern.store(above_inner + i)
        if lane_t is double:
            mean = total * 0.125
        else:
            mean = (total + 7) >> 3  # rounded up, which no whole sample can tell from the mean itself
        pattern = Vector[lane_t](255)
        for p in range(8):
            pattern = add_where(samples[p] < mean, pattern, Vector[lane_t](-(1 << p)))
        pattern.store(above_mean + i)


cdef inline void add_rising_axes(
    uint8_t* bits, const pixel_t* x, Py_ssize_t radius, const pixel_t* inner, Py_ssize_t inner_radius,
    Py_ssize_t width, Py_ssize_t n,
) noexcept nogil:
    cdef Vector[pixel_t] here, there, pattern
    cdef Py_ssize_t i
    cdef int p
    for i in Vector[pixel_t].steps(n):
        pattern = Vector[pixel_t].load(bits + i)
        for p in range(0, 8, 2):
            here = Vector[pixel_t].load(on_axis(x + i, width, radius, p))
            there = Vector[pixel_t].load(on_axis(inner + i, width, inner_radius, p))
            pattern = add_where(here >= there, pattern, Vector[pixel_t](1 << p))
        pattern.store(bits + i)


cdef void code_rings(
    RadialRing* rings, int count, const pixel_t* c, const uint8_t* bright, Frame frame, lane_t scale
) noexcept nogil:
    cdef lane_t room[4 * WHOLE_CHUNK + VECTOR_BYTES]
    cdef lane_t* diagonals = <lane_t*>aligned(room)
    cdef uint8_t bits_room[2 * WHOLE_CHUNK + VECTOR_BYTES]
    cdef uint8_t* above_mean = <uint8_t*>aligned(bits_room)
    cdef uint8_t* above_inner = above_mean + WHOLE_CHUNK
    cdef Chunk chunk = BEFORE_FIRST
    cdef RadialRing* each
    cdef const pixel_t* x
    cdef const pixel_t* inner
    cdef Py_ssize_t i, at, inner_radius, width = frame.width
    cdef int which
    while advance(&chunk, frame, WHOLE_CHUNK):
        at, inner, inner_radius = chunk.at, c + chunk.at, 0
        for i in Vector[lane_t].steps(chunk.n):
            (Vector[lane_t].load(inner + i) * scale).store(diagonals + 3 * WHOLE_CHUNK + i)
        for which in range(count):
            each = rings + which
            x = <const pixel_t*>each.image + at
            compare_with_ring(above_mean, above_inner, diagonals, which == 0, x, width, chunk.n, each.ring)
            add_rising_axes(above_inner, x, each.ring.radius, inner, inner_radius, width, chunk.n)
            completed_codes(each.codes + at, above_mean, above_inner, bright + at, chunk.n)
            inner, inner_radius = <const pixel_t*>each.inner_image + at, each.ring.radius
            if inner != x and which + 1 < count:  # only to leave the other channel's samples in `diagonals`
                compare_with_ring(above_mean, above_inner, diagonals, False, inner, width, chunk.n, each.ring)


def whole_radial_codes(Frame frame, centre, bright, list rings):
    """The `completed_codes` of the `radial_bits` of rings that share a scale, from the inside out.

    Each is given as the fields of a RadialRing. The first is compared with `centre`.
    """
    cdef Py_ssize_t itemsize = pixel_size(centre)
    cdef const void* c = pixels_of(centre, frame, itemsize)
    cdef const uint8_t* is_bright = <uint8_t*>results_of(bright, frame, 1)
    cdef RadialRing each[MAX_WHOLE_RADIUS]
    cdef int which, count = len(rings)
    if not 0 < count <= MAX_WHOLE_RADIUS:
        raise ValueError("there are no rings, or more than there are whole radii")
    for which, (ring, image, inner_image, codes) in enumerate(rings):
        each[which].ring = ring
        each[which].image = pixels_of(image, frame, itemsize)
        each[which].inner_image = pixels_of(inner_image, frame, itemsize)
        each[which].codes = <uint8_t*>results_of(codes, frame, 1)
    with nogil:
        if itemsize == 1:
            code_rings[uint8_t, int32_t](each, count, <uint8_t*>c, is_bright, frame, each[0].ring.scale)
        else:
            code_rings[uint16_t, double](each, count, <uint16_t*>c, is_bright, frame, each[0].ring.scale)
