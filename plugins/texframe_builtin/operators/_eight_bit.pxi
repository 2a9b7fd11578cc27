# Eight points on 8-bit pixels, exactly, in 16-bit integers: sixteen pixels to an AVX2 instruction.
#
# A diagonal sample lies k + f along both axes, with f irrational. Call its four pixels `near`, `far` and the two
# `sides`. With bend = near + far − sides, twice the sample is whole + 2f·slope, where
#     whole = 2·near + (R² − 2k²)·bend        slope = sides − 2·near − 2k·bend
# are integers. So is the centre, hence sample ≥ centre exactly when whole + ⌊2f·slope⌋ ≥ 2·centre. The floor comes
# from a 30-bit fraction, which `rings.py` checks for every slope that 8-bit pixels can produce.

cdef struct Diagonal:
    int radius  # the distance of the samples on the axes
    int k
    int16_t bend_in_whole
    int16_t bend_in_slope
    int16_t units  # 2f = units + coarse / 2^16 + fine / 2^30, with coarse a multiple of 4
    int16_t coarse
    int16_t fine


cdef inline int16_t high_half(int16_t a, int16_t b) noexcept nogil:
    return <int16_t>((<int32_t>a * <int32_t>b) >> 16)


cdef inline int16_t twice_sample(int16_t near, int16_t side, int16_t other_side, int16_t far, Diagonal d) noexcept nogil:
    """Rounded down. Every step is cast, or C would widen it to 32 bits."""
    cdef int16_t sides = <int16_t>(side + other_side)
    cdef int16_t bend = <int16_t>(near + far - sides)
    cdef int16_t twice_near = <int16_t>(near + near)
    cdef int16_t slope = <int16_t>(sides - twice_near - <int16_t>(d.bend_in_slope * bend))
    cdef uint16_t remainder = <uint16_t>(slope * d.coarse)
    cdef int16_t carry = <int16_t>(<int16_t>(remainder >> 2) + high_half(slope, d.fine))
    return <int16_t>(
        twice_near + <int16_t>(d.bend_in_whole * bend) + <int16_t>(d.units * slope)
        + high_half(slope, d.coarse) + <int16_t>(carry >> 14)
    )


cdef inline int16_t bit_if_below(int16_t sample, int16_t centre, int16_t bit) noexcept nogil:
    return <int16_t>(<int16_t>(sample - centre) >> 15) & bit


cdef enum:
    SHORT_CHUNK = 1024


def eight_bit_signs(Frame frame, Diagonal d, const int16_t[::1] image, const int16_t[::1] centre, uint8_t[::1] out):
    """Set bit p where sample p ≥ centre."""
    cdef int16_t below[SHORT_CHUNK]
    cdef const int16_t* x
    cdef const int16_t* c
    cdef const int16_t* near
    cdef const int16_t* side
    cdef const int16_t* other_side
    cdef const int16_t* far
    cdef uint8_t* bits
    cdef Py_ssize_t at = 0, i, n, down, across, r = d.radius, up = d.radius * frame.width
    cdef int p
    cdef int16_t bit, twice
    with nogil:
        while at < frame.length:
            n = min(SHORT_CHUNK, frame.length - at)
            x, c, bits = &image[frame.start + at], &centre[frame.start + at], &out[at]
            for i in range(n):
                below[i] = (
                    bit_if_below(x[i + r], c[i], 1) | bit_if_below(x[i - up], c[i], 4)
                    | bit_if_below(x[i - r], c[i], 16) | bit_if_below(x[i + up], c[i], 64)
                )
            for p in range(1, 8, 2):
                down, across, bit = -frame.width if p < 4 else frame.width, -1 if 2 < p < 6 else 1, 1 << p
                near = x + d.k * (down + across)
                side, other_side, far = near + down, near + across, near + down + across
                for i in range(n):
                    twice = twice_sample(near[i], side[i], other_side[i], far[i], d)
                    below[i] |= bit_if_below(twice, <int16_t>(c[i] + c[i]), bit)
            for i in range(n):
                bits[i] = <uint8_t>~below[i]
            at += n
