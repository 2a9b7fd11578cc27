"""Lays one image's detail over another's, growing the match outwards from a pair of landmarks."""

import numpy as np

from libc.math cimport ceil, floor, sqrt
from libc.string cimport memset

include "_layout.pxi"

cdef enum:
    STEPS = 8
    ONE = 128  # as an interpolation weight

# The window's radius at each step, and the correlation without which the match is given up.
cdef int[STEPS] RADIUS = [9, 11, 13, 17, 25, 40, SIDE, SIDE]
cdef double[STEPS] NEEDED = [0.35, 0.4, 0.4, 0.4, 0.35, 0.35, 0.35, 0.4]
cdef double MOST_STRETCH = 1.16  # of the final fit; the steps towards it may stray twice as far

ctypedef fused Level:
    int8_t
    int16_t

# Along one axis, our pixel p lies over the other image's target + scale × (p − anchor), for start ≤ p < stop.
cdef struct Axis:
    int anchor
    double target
    double scale
    int start
    int stop
    bint mirrored
    int lines[SIDE][4]  # the other image's four lines around each of ours
    int weights[SIDE][4]

# Sums over each line of the window, across one axis.
cdef struct Slopes:
    int32_t pull[SIDE]  # our slope × the other image
    int32_t stiffness[SIDE]  # how fast that changes as the other image moves


cdef void start_axis(Axis* axis, int own, int other, bint mirrored) noexcept nogil:
    axis.anchor = own // SUBPIXELS
    axis.target = axis.anchor + (other - own) / <double> SUBPIXELS
    axis.scale, axis.mirrored = 1, mirrored


cdef void cover(Axis* axis, int radius) noexcept nogil:
    """Find the pixels near the anchor that both images hold, and their cubic (Keys, a = −¾) interpolation."""
    cdef int pixel, below, tap, line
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
            line = min(max(below + tap - 1, 0), SIDE - 1)
            axis.lines[pixel][tap] = SIDE - 1 - line if axis.mirrored else line


cdef inline void interpolate(int16_t* out, const Level* image, const Axis* axis, int start, int stop) noexcept nogil:
    """Resample the rows as ``axis`` says, in the columns start..stop − 1."""
    cdef int pixel, x, tap, total
    cdef int weights[4]
    cdef const Level* lines[4]
    for pixel in range(axis.start, axis.stop):
        for tap in range(4):
            weights[tap], lines[tap] = axis.weights[pixel][tap], image + axis.lines[pixel][tap] * SIDE
        for x in range(start, stop):
            total = 0
            for tap in range(4):
                total += weights[tap] * lines[tap][x]
            out[pixel * SIDE + x] = total // ONE


cdef inline void transpose(int16_t* out, const int16_t* image, const Axis* rows, int start, int stop) noexcept nogil:
    cdef int y, x
    for y in range(rows.start, rows.stop):
        for x in range(start, stop):
            out[x * SIDE + y] = image[y * SIDE + x]


cdef void warp(int16_t* out, const int8_t* other, bint swapped, const Axis* across, const Axis* down) noexcept nogil:
    """Resample only the window, since most matches are given up while it is small."""
    cdef int16_t done[AREA]
    cdef int16_t half[AREA]
    cdef const Axis* rows = across if swapped else down
    cdef const Axis* columns = down if swapped else across
    cdef int one_end = columns.lines[columns.start][0], other_end = columns.lines[columns.stop - 1][3]
    cdef int start = min(one_end, other_end), stop = max(one_end, other_end) + 1
    interpolate(done, other, rows, start, stop)
    transpose(half, done, rows, start, stop)
    if swapped:
        interpolate(out, half, columns, rows.start, rows.stop)
    else:
        interpolate(done, half, columns, rows.start, rows.stop)
        transpose(out, done, columns, rows.start, rows.stop)


cdef inline double stretch(const Axis* axis) noexcept nogil:
    return max(axis.scale, 1 / max(axis.scale, 1e-9))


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
    return stretch(axis) <= MOST_STRETCH * MOST_STRETCH and 0 <= axis.target <= SIDE - 1


cdef bint refine(const int8_t* own, const int16_t* warped, Axis* across, Axis* down, double needed) noexcept nogil:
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


cdef bint grow(
    int16_t* warped, const int8_t* own, const int8_t* other, bint swapped, Axis* across, Axis* down
) noexcept nogil:
    cdef int step
    for step in range(STEPS):
        cover(across, RADIUS[step])
        cover(down, RADIUS[step])
        warp(warped, other, swapped, across, down)
        if not refine(own, warped, across, down, NEEDED[step]):
            return False
    return max(stretch(across), stretch(down)) <= MOST_STRETCH


cdef double shared_length(const Axis* axis) noexcept nogil:
    """The overlap along an axis, as a share of the image that is shorter there."""
    cdef double start = axis.anchor - (axis.target + 0.5) / axis.scale, length = SIDE / axis.scale
    return (min(start + length, SIDE - 0.5) - max(start, -0.5)) / min(length, <double> SIDE)


def overlay(const uint8_t[:, ::1] signatures, const int32_t[:, ::1] candidates):
    """Align the pairs that `LandmarkIndex.candidates` proposed. Returns three arrays, for those that hold:

    their indices; both images' detail where they overlap, with zeros around it; and the overlap's height and width,
    as shares of an image's.
    """
    cdef Py_ssize_t at, count = 0, total = candidates.shape[0]
    results = np.empty(total, np.intp), np.empty((total, 2, SIDE, SIDE), np.int16), np.empty((total, 2))
    cdef Py_ssize_t[::1] indices = results[0]
    cdef int16_t[:, :, :, ::1] layers = results[1]
    cdef double[:, ::1] shares = results[2]
    cdef const int8_t* own
    cdef const int8_t* other
    cdef int16_t warped[AREA]
    cdef const Candidate* candidate
    cdef Axis across, down
    cdef int x, y, swapped, mirrors
    with nogil:
        for at in range(total):
            candidate = <const Candidate*> &candidates[at, 0]
            swapped = candidate.orientation & SWAP
            mirrors = mirrors_of(candidate.orientation, swapped)
            own = (<Signature*> &signatures[candidate.image, 0]).detail
            other = (<Signature*> &signatures[candidate.other, 0]).detail
            start_axis(&across, candidate.x, candidate.other_x, mirrors & MIRROR_X)
            start_axis(&down, candidate.y, candidate.other_y, mirrors & MIRROR_Y)
            if not grow(warped, own, other, swapped, &across, &down):
                continue
            memset(&layers[count, 0, 0, 0], 0, 2 * AREA * sizeof(int16_t))
            for y in range(down.start, down.stop):
                for x in range(across.start, across.stop):
                    layers[count, 0, y, x], layers[count, 1, y, x] = own[y * SIDE + x], warped[y * SIDE + x]
            indices[count], shares[count, 0], shares[count, 1] = at, shared_length(&down), shared_length(&across)
            count += 1
    return tuple([result[:count] for result in results])
