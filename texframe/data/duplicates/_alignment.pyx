"""Lays one image's detail over another's, growing the match outwards from a pair of landmarks."""

from libc.math cimport ceil, fabs, floor, sqrt
from libc.string cimport memset

include "_layout.pxi"

cdef enum:
    STEPS = 7
    ONE = 128  # as an interpolation weight

# The window's radius at each step, and the correlation without which the match is given up.
cdef int[STEPS] RADIUS = [11, 11, 17, 26, 40, SIDE, SIDE]
cdef double[STEPS] NEEDED = [0.3, 0.38, 0.35, 0.35, 0.35, 0.35, 0.35]
cdef double MOST_STRETCH = 0.3

# Along one axis, our pixel p lies over the other image's target + scale × (p − anchor), for start ≤ p < stop.
cdef struct Axis:
    int anchor
    double target
    double scale
    int start
    int stop
    int origin  # the other image's pixel q is at origin + q × stride in memory
    int stride
    int offsets[SIDE][4]
    int weights[SIDE][4]

# Sums over each line of the window, across one axis.
cdef struct Slopes:
    int32_t pull[SIDE]  # our slope × the other image
    int32_t stiffness[SIDE]  # how fast that changes as the other image moves


cdef void start_axis(Axis* axis, int own, int other, int stride, bint mirrored) noexcept nogil:
    axis.anchor = own // SUBPIXELS
    axis.target = axis.anchor + (other - own) / <double> SUBPIXELS
    axis.scale = 1
    axis.origin = (SIDE - 1) * stride if mirrored else 0
    axis.stride = -stride if mirrored else stride


cdef void cover(Axis* axis, int radius) noexcept nogil:
    """Find the pixels near the anchor that both images hold, and their cubic (Keys, a = −¾) interpolation."""
    cdef int pixel, below, tap
    cdef double place, t, u
    cdef int first = <int> ceil(-axis.target / axis.scale), last = <int> floor((SIDE - 1 - axis.target) / axis.scale)
    axis.start = max(1, axis.anchor + max(first, -radius))
    axis.stop = 1 + min(SIDE - 2, axis.anchor + min(last, radius))
    for pixel in range(axis.start, axis.stop):
        place = axis.target + axis.scale * (pixel - axis.anchor)
        below = <int> place
        t, u = place - below, 1 - (place - below)
        axis.weights[pixel][0] = <int> (ONE * -0.75 * t * u * u)
        axis.weights[pixel][1] = <int> (ONE * (1 + t * t * (1.25 * t - 2.25)))
        axis.weights[pixel][2] = <int> (ONE * (1 + u * u * (1.25 * u - 2.25)))
        axis.weights[pixel][3] = <int> (ONE * -0.75 * u * t * t)
        for tap in range(4):
            axis.offsets[pixel][tap] = axis.origin + axis.stride * min(max(below + tap - 1, 0), SIDE - 1)


cdef inline void interpolate(int16_t* out, const int16_t* lines, const Axis* axis, int start, int stop) noexcept nogil:
    """Resample the lines along ``axis``, at the columns start..stop − 1, and write them transposed."""
    cdef int16_t line[SIDE]
    cdef int pixel, x
    cdef const int* at
    cdef const int* weight
    for pixel in range(axis.start, axis.stop):
        at = axis.offsets[pixel]
        weight = axis.weights[pixel]
        for x in range(start, stop):
            line[x] = (
                weight[0] * lines[at[0] + x] + weight[1] * lines[at[1] + x]
                + weight[2] * lines[at[2] + x] + weight[3] * lines[at[3] + x]
            ) // ONE
        for x in range(start, stop):
            out[x * SIDE + pixel] = line[x]


cdef void warp(int16_t* out, const int16_t* other, const Axis* first, const Axis* second) noexcept nogil:
    """Resample along ``first``, the axis that numbers the other image's rows, and then along ``second``."""
    cdef int16_t half[AREA]
    cdef int one_end = second.offsets[second.start][0] // SIDE, other_end = second.offsets[second.stop - 1][3] // SIDE
    interpolate(half, other, first, min(one_end, other_end), max(one_end, other_end) + 1)
    interpolate(out, half, second, first.start, first.stop)


cdef bint adjust(Axis* axis, const Slopes* slopes, double gain) noexcept nogil:
    """One Gauss–Newton step: line p is displaced by pull[p] / stiffness[p], and a straight line is fitted to that."""
    cdef double total = 1, first = 0, second = 1, pull = 0, torque = 0, distance, determinant
    cdef int pixel
    for pixel in range(axis.start, axis.stop):
        distance = pixel - axis.anchor
        total += slopes.stiffness[pixel]
        first += slopes.stiffness[pixel] * distance
        second += slopes.stiffness[pixel] * distance * distance
        pull += slopes.pull[pixel]
        torque += slopes.pull[pixel] * distance
    determinant = gain * (total * second - first * first)
    axis.target -= (second * pull - first * torque) / determinant
    axis.scale -= (total * torque - first * pull) / determinant
    return fabs(axis.scale - 1) <= MOST_STRETCH and 0 <= axis.target <= SIDE - 1


cdef bint refine(const int16_t* own, const int16_t* warped, Axis* across, Axis* down, double needed) noexcept nogil:
    """If the windows correlate as needed, move and stretch the other image towards a better fit.

    For a wave of frequency ω, displaced by d, the pull is 2ω sin ω × d. The squared step between neighbours,
    (2 sin ½ω)², overstates ω sin ω by little at low frequencies, and by more at high ones, which keeps steps safe.
    """
    cdef Slopes in_x, in_y
    cdef int32_t product = 0, own_power = 0, other_power = 0, step, pull, stiffness
    cdef int x, y, at
    memset(&in_x, 0, sizeof(in_x))
    for y in range(down.start, down.stop):
        pull = stiffness = 0
        for x in range(across.start, across.stop):
            at = y * SIDE + x
            product += own[at] * warped[at]
            own_power += own[at] * own[at] * (warped[at] != 0)
            other_power += warped[at] * warped[at] * (own[at] != 0)
            step = own[at + 1] - own[at]
            in_x.pull[x] += (own[at + 1] - own[at - 1]) * warped[at]
            in_x.stiffness[x] += 2 * step * step
            step = own[at + SIDE] - own[at]
            pull += (own[at + SIDE] - own[at - SIDE]) * warped[at]
            stiffness += 2 * step * step
        in_y.pull[y], in_y.stiffness[y] = pull, stiffness
    if product <= needed * sqrt(<double> own_power * other_power):
        return False
    cdef double gain = product / <double> own_power
    return adjust(across, &in_x, gain) and adjust(down, &in_y, gain)


cdef bint grow(int16_t* warped, const int16_t* own, const int16_t* other, Axis* across, Axis* down) noexcept nogil:
    cdef int step
    for step in range(STEPS):
        cover(across, RADIUS[step])
        cover(down, RADIUS[step])
        warp(warped, other, down, across)
        if not refine(own, warped, across, down, NEEDED[step]):
            return False
    return True


cdef double shared_length(const Axis* axis) noexcept nogil:
    """The overlap along an axis, as a share of the image that is shorter there."""
    cdef double start = axis.anchor - (axis.target + 0.5) / axis.scale, length = SIDE / axis.scale
    return (min(start + length, SIDE - 0.5) - max(start, -0.5)) / min(length, <double> SIDE)


def overlay(float[:, :, ::1] out, const uint8_t[:, ::1] signatures, const int32_t[::1] candidate):
    """Write both images' detail where they overlap. Returns None, or the overlap's size in pixels and as shares."""
    cdef const int8_t* own_detail = (<Signature*> &signatures[candidate[0], 0]).detail
    cdef const int8_t* other_detail = (<Signature*> &signatures[candidate[1], 0]).detail
    cdef int orientation = candidate[2], x, y
    cdef int16_t own[AREA]
    cdef int16_t other[AREA]
    cdef int16_t warped[AREA]
    cdef Axis across, down
    for x in range(AREA):
        own[x] = own_detail[x]
    if orientation & SWAP:
        for y in range(SIDE):
            for x in range(SIDE):
                other[y * SIDE + x] = other_detail[x * SIDE + y]
    else:
        for x in range(AREA):
            other[x] = other_detail[x]
    start_axis(&across, candidate[3], candidate[5], SIDE, orientation & (MIRROR_Y if orientation & SWAP else MIRROR_X))
    start_axis(&down, candidate[4], candidate[6], SIDE, orientation & (MIRROR_X if orientation & SWAP else MIRROR_Y))
    if not grow(warped, own, other, &across, &down):
        return None
    for y in range(down.start, down.stop):
        for x in range(across.start, across.stop):
            out[0, y - down.start, x - across.start] = own[y * SIDE + x]
            out[1, y - down.start, x - across.start] = warped[y * SIDE + x]
    return down.stop - down.start, across.stop - across.start, shared_length(&down), shared_length(&across)
