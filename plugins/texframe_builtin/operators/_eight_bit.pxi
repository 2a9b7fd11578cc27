# Eight points on 8-bit pixels, exactly, in 16-bit integers: sixteen pixels to an AVX2 instruction.
#
# A diagonal sample lies k + f along both axes, with f irrational. Call its four pixels `near`, `far` and the two
# `sides`. With bend = near + far − sides and slope = sides − 2·near − 2k·bend, twice the sample is
#     2·near + (R² − 2k²)·bend + 2f·slope  =  whole + g·slope,
# where `whole` is an integer and g is 2f's distance from the nearest one. The centre is an integer too, hence
# sample ≥ centre exactly when whole + ⌊g·slope⌋ ≥ 2·centre. The floor comes from a 30-bit fraction, which `rings.py`
# checks for every slope that 8-bit pixels can produce. Every step is cast, or C would widen it to 32 bits.

cdef struct Diagonal:
    int radius  # the distance of the samples on the axes
    int k
    int16_t bend_in_whole
    int16_t bend_in_slope
    int16_t units  # 2f − g
    int16_t coarse  # g ≈ coarse / 2^16 + fine / 2^30, with coarse a multiple of 4
    int16_t fine
    int16_t rough  # g ≈ rough / 2^16, where even that gets every floor right; else 0
    double g


cdef struct Cell:
    const int16_t* near
    const int16_t* side
    const int16_t* other_side
    const int16_t* far


cdef enum:
    SHORT_CHUNK = 1024
    SIZE_BITS = 7  # the fractional bits of a stored size: 255 × 2^7 still fits


cdef struct Chunk:
    int16_t below[SHORT_CHUNK]
    int16_t wholes[SHORT_CHUNK]
    int16_t slopes[SHORT_CHUNK]


cdef inline Cell cell_of(const int16_t* x, Py_ssize_t width, int p, Diagonal d) noexcept nogil:
    cdef Py_ssize_t down = -width if p < 4 else width, across = -1 if 2 < p < 6 else 1
    cdef const int16_t* near = x + d.k * (down + across)
    return Cell(near, near + down, near + across, near + down + across)


cdef inline int16_t rise(Cell cell, Py_ssize_t i, int16_t centre, Diagonal d, int16_t* slope) noexcept nogil:
    """whole − 2·centre, and the slope."""
    cdef int16_t near = cell.near[i], sides = <int16_t>(cell.side[i] + cell.other_side[i])
    cdef int16_t bend = <int16_t>(near + cell.far[i] - sides), above = <int16_t>(near - centre)
    slope[0] = <int16_t>(sides - near - near - <int16_t>(d.bend_in_slope * bend))
    return <int16_t>(above + above + <int16_t>(d.bend_in_whole * bend) + <int16_t>(d.units * slope[0]))


cdef inline int16_t high_half(int16_t a, int16_t b) noexcept nogil:
    return <int16_t>((<int32_t>a * <int32_t>b) >> 16)


cdef inline int16_t floor_product(int16_t slope, Diagonal d, int16_t* fraction) noexcept nogil:
    """⌊g·slope⌋. The low 14 bits of `fraction` get what the floor drops."""
    cdef uint16_t remainder = <uint16_t>(slope * d.coarse)
    fraction[0] = <int16_t>(<int16_t>(remainder >> 2) + high_half(slope, d.fine))
    return <int16_t>(high_half(slope, d.coarse) + <int16_t>(fraction[0] >> 14))


cdef inline int16_t if_negative(int value, int16_t bits) noexcept nogil:
    return <int16_t>(<int16_t>value >> 15) & bits


cdef inline void below_on_axes(
    int16_t* below, const int16_t* x, const int16_t* c, Py_ssize_t width, Py_ssize_t n, Diagonal d
) noexcept nogil:
    cdef Py_ssize_t i, r = d.radius, up = d.radius * width
    for i in range(n):
        below[i] = (
            if_negative(x[i + r] - c[i], 1) | if_negative(x[i - up] - c[i], 4)
            | if_negative(x[i - r] - c[i], 16) | if_negative(x[i + up] - c[i], 64)
        )


cdef inline void diagonal_loop(
    shorts_out below, shorts_out wholes, shorts_out slopes, shorts_out sizes, Cell cell, const int16_t* c,
    Py_ssize_t n, int16_t bit, Diagonal d,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int16_t whole, slope, fraction, twice, flip
    if sizes == NULL and d.rough:
        for i in range(n):
            whole = rise(cell, i, c[i], d, &slope)
            below[i] |= if_negative(whole + high_half(slope, d.rough), bit)
        return
    if sizes == NULL:
        for i in range(n):
            whole = rise(cell, i, c[i], d, &slope)
            below[i] |= if_negative(whole + floor_product(slope, d, &fraction), bit)
        return
    for i in range(n):
        whole = rise(cell, i, c[i], d, &slope)
        twice = <int16_t>(whole + floor_product(slope, d, &fraction))
        flip = twice >> 15
        below[i] |= flip & bit
        wholes[i] += <int16_t>((whole ^ flip) - flip)
        slopes[i] += <int16_t>((slope ^ flip) - flip)
        sizes[i] = <int16_t>(<int16_t>(twice * 64) | (<int16_t>(fraction >> 8) & 63)) ^ flip


cdef void any_diagonal(
    shorts_out below, shorts_out wholes, shorts_out slopes, shorts_out sizes, Cell cell, const int16_t* c,
    Py_ssize_t n, int16_t bit, Diagonal d,
) noexcept nogil:
    diagonal_loop(below, wholes, slopes, sizes, cell, c, n, bit, d)


cdef void unit_diagonal(
    shorts_out below, shorts_out wholes, shorts_out slopes, shorts_out sizes, Cell cell, const int16_t* c,
    Py_ssize_t n, int16_t bit, Diagonal d,
) noexcept nogil:
    """On a circle of radius 1, these constants let the compiler drop three multiplications."""
    d.bend_in_slope, d.bend_in_whole, d.units = 0, 1, 1
    diagonal_loop(below, wholes, slopes, sizes, cell, c, n, bit, d)


ctypedef void (*DiagonalLoop)(
    shorts_out, shorts_out, shorts_out, shorts_out, Cell, const int16_t*, Py_ssize_t, int16_t, Diagonal
) noexcept nogil
# Calls through this table are not inlined. If they were, GCC would merge the pointer arithmetic and stop vectorising.
cdef DiagonalLoop diagonal_loops[2]
diagonal_loops[0], diagonal_loops[1] = any_diagonal, unit_diagonal


cdef inline void add_diagonals(
    Chunk* chunk, int16_t* sizes, Py_ssize_t row, const int16_t* x, const int16_t* c, Py_ssize_t width, Py_ssize_t n,
    Diagonal d,
) noexcept nogil:
    cdef bint is_unit = d.bend_in_slope == 0 and d.bend_in_whole == 1 and d.units == 1
    cdef int p
    for p in range(1, 8, 2):
        diagonal_loops[is_unit](
            chunk.below, chunk.wholes, chunk.slopes, sizes + p // 2 * row if sizes else NULL, cell_of(x, width, p, d),
            c, n, 1 << p, d,
        )


def eight_bit_signs(Frame frame, Diagonal d, const int16_t[::1] image, const int16_t[::1] centre, uint8_t[::1] out):
    """Set bit p where sample p ≥ centre."""
    cdef Chunk chunk
    cdef const int16_t* x
    cdef const int16_t* c
    cdef uint8_t* bits
    cdef Py_ssize_t at = 0, i, n
    with nogil:
        while at < frame.length:
            n = min(SHORT_CHUNK, frame.length - at)
            x, c, bits = &image[frame.start + at], &centre[frame.start + at], &out[at]
            below_on_axes(chunk.below, x, c, frame.width, n, d)
            add_diagonals(&chunk, NULL, 0, x, c, frame.width, n, d)
            for i in range(n):
                bits[i] = <uint8_t>~chunk.below[i]
            at += n


def eight_bit_sizes(
    Frame frame, Diagonal d, const int16_t[::1] image, const int16_t[::1] centre, const uint8_t[::1] counted,
    uint8_t[::1] signs, int16_t[:, ::1] sizes, int64_t[:, ::1] totals,
):
    """The signs as above, each diagonal's |sample − centre| in fixed point, and each image's sum of all eight, exactly.

    Twice that sum is totals[image, 0] + g·totals[image, 1], over the counted pixels.
    """
    cdef Chunk chunk
    cdef const int16_t* x
    cdef const int16_t* c
    cdef const uint8_t* counts
    cdef uint8_t* bits
    cdef Py_ssize_t at = 0, i, n, r = d.radius, up = d.radius * frame.width
    cdef int32_t whole_total, slope_total
    cdef int16_t on_axes, weight
    with nogil:
        while at < frame.length:
            n = chunk_at(frame, at, SHORT_CHUNK)
            x, c, bits, counts = &image[frame.start + at], &centre[frame.start + at], &signs[at], &counted[at]
            below_on_axes(chunk.below, x, c, frame.width, n, d)
            for i in range(n):
                on_axes = gap(x[i + r], c[i]) + gap(x[i - up], c[i]) + gap(x[i - r], c[i]) + gap(x[i + up], c[i])
                chunk.wholes[i], chunk.slopes[i] = <int16_t>(on_axes + on_axes), 0
            add_diagonals(&chunk, &sizes[0, at], sizes.shape[1], x, c, frame.width, n, d)
            whole_total = slope_total = 0
            for i in range(n):
                weight = -<int16_t>counts[i]
                whole_total += <int16_t>(chunk.wholes[i] & weight)
                slope_total += <int16_t>(chunk.slopes[i] & weight)
            for i in range(n):
                bits[i] = <uint8_t>~chunk.below[i]
            totals[at // frame.step, 0] += whole_total
            totals[at // frame.step, 1] += slope_total
            at += n


cdef inline int16_t gap(int16_t a, int16_t b) noexcept nogil:
    return <int16_t>abs(<int16_t>(a - b))


def eight_bit_large(
    Frame frame, Diagonal d, const int16_t[::1] image, const int16_t[::1] centre, const int16_t[:, ::1] sizes,
    const double[::1] thresholds, uint8_t[::1] out,
):
    """Set bit p where |sample p − centre| reaches its image's threshold.

    The stored sizes settle all but the few that lie within a step of it. Those are worked out again in doubles.
    """
    cdef uint8_t large[SHORT_CHUNK]
    cdef uint8_t unsure[SHORT_CHUNK]
    cdef const int16_t* x
    cdef const int16_t* c
    cdef const int16_t* size
    cdef const uint8_t* found
    cdef Py_ssize_t at = 0, i, n, r = d.radius, up = d.radius * frame.width, row = sizes.shape[1]
    cdef int p
    cdef double threshold
    cdef int16_t level, fixed, first, second, third, fourth, whole, slope
    with nogil:
        while at < frame.length:
            n, threshold = chunk_at(frame, at, SHORT_CHUNK), min(thresholds[at // frame.step], 255.5)
            x, c, size = &image[frame.start + at], &centre[frame.start + at], &sizes[0, at]
            level = <int16_t>ceil(threshold)
            fixed = <int16_t>(threshold * (1 << SIZE_BITS)) - 1 if threshold > 0 else -4
            for i in range(n):
                first, second = <int16_t>(size[i] - fixed), <int16_t>(size[i + row] - fixed)
                third, fourth = <int16_t>(size[i + 2 * row] - fixed), <int16_t>(size[i + 3 * row] - fixed)
                large[i] = <uint8_t>~(
                    if_negative(gap(x[i + r], c[i]) - level, 1) | if_negative(first, 2)
                    | if_negative(gap(x[i - up], c[i]) - level, 4) | if_negative(second, 8)
                    | if_negative(gap(x[i - r], c[i]) - level, 16) | if_negative(third, 32)
                    | if_negative(gap(x[i + up], c[i]) - level, 64) | if_negative(fourth, 128)
                )
                unsure[i] = min(min(<uint16_t>first, <uint16_t>second), min(<uint16_t>third, <uint16_t>fourth)) < 3
            found = <const uint8_t*>memchr(unsure, 1, n)
            while found != NULL:
                i = found - &unsure[0]
                for p in range(1, 8, 2):
                    whole = rise(cell_of(x, frame.width, p, d), i, c[i], d, &slope)
                    large[i] = large[i] & ~(1 << p) | (fabs(whole + d.g * slope) >= 2 * threshold) << p
                found = <const uint8_t*>memchr(found + 1, 1, n - i - 1)
            memcpy(&out[at], large, n)
            at += n
