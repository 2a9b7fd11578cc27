# distutils: language = c++
"""Rescales and turns planes of whole grey levels. `resampling.py` says what the results are.

Levels are counted from `low`, and results are rounded to those from `low` to `low + steps`. Every `out` is contiguous,
with SPARE items after its end.
"""

from libc.math cimport M_PI, sin
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from texframe.runtime.arrays cimport SPARE_ITEMS, Rows, items_of, row_at, rows_of
from texframe.runtime.vectors cimport *

SPARE = SPARE_ITEMS

ctypedef Vector[double] Doubles

ctypedef fused pixel_t:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    LOBES = 3
    TURN_CHUNK = 128
    TURN_BAND = 64


cdef struct Levels:
    double low
    double steps


cdef struct Taps:
    Py_ssize_t length  # of the new axis
    Py_ssize_t count  # of the pixels behind each new one
    const int32_t* firsts
    const double* weights


cdef struct Turn:  # a new pixel (x, y) comes from (cos·x + sin·y + left, −sin·x + cos·y + top)
    double cos
    double sin
    double left
    double top


cdef struct Spread:
    uint32_t least
    uint32_t most
    bint has_neighbours


cdef Spread spread_of(const pixel_t* x, Py_ssize_t n) noexcept nogil:
    cdef pixel_t least = x[0], most = x[0]
    cdef Py_ssize_t i
    for i in range(n):
        least, most = min(least, x[i]), max(most, x[i])
    for i in range(1, n):
        if x[i] == x[i - 1] + 1:
            return Spread(least, most, True)
    return Spread(least, most, False)


def spread(plane):
    """The least and greatest of contiguous uint8 or uint16, and whether any is one more than the one before it."""
    cdef Py_ssize_t n = plane.size, itemsize = 1 if plane.itemsize == 1 else 2
    cdef const void* x = items_of(plane, max(n, 1), itemsize)
    cdef Spread found = spread_of(<const uint8_t*>x, n) if itemsize == 1 else spread_of(<const uint16_t*>x, n)
    return found.least, found.most, found.has_neighbours


cdef void mark(uint8_t* seen, const pixel_t* row, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        seen[row[x]] = 1


def mark_levels(seen, plane):
    """Set seen[level] for each pixel of a plane of uint8 or uint16."""
    cdef Rows rows = rows_of(plane)
    cdef uint8_t* marks = <uint8_t*>items_of(seen, 256 if rows.itemsize == 1 else 65536, 1)
    cdef Py_ssize_t y
    with nogil:
        for y in range(rows.height):
            if rows.itemsize == 1:
                mark[uint8_t](marks, <uint8_t*>row_at(rows, 0, y), rows.width)
            else:
                mark[uint16_t](marks, <uint16_t*>row_at(rows, 0, y), rows.width)


cdef void look_up(pixel_t* out, const pixel_t* row, const pixel_t* table, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = table[row[x]]


def translate(out, plane, table):
    """table[plane], for uint8 or uint16, without NumPy's copy of the plane as 64-bit indices."""
    cdef Rows rows = rows_of(plane)
    cdef void* target = items_of(out, rows.height * rows.width, rows.itemsize)
    cdef const void* entries = items_of(table, 256 if rows.itemsize == 1 else 65536, rows.itemsize)
    cdef Py_ssize_t y, width = rows.width
    with nogil:
        for y in range(rows.height):
            if rows.itemsize == 1:
                look_up[uint8_t](<uint8_t*>target + y * width, <uint8_t*>row_at(rows, 0, y), <uint8_t*>entries, width)
            else:
                look_up[uint16_t](
                    <uint16_t*>target + y * width, <uint16_t*>row_at(rows, 0, y), <uint16_t*>entries, width
                )


cdef inline Doubles nearest_level(Doubles value, Levels levels) noexcept nogil:
    cdef float single[VECTOR_BYTES]
    value.store(single)
    return minimum(maximum(rounded(Doubles.load(single)), Doubles(0)), Doubles(levels.steps)) + levels.low


# ---- Rescaling ----

cdef inline double sinc(double x) noexcept nogil:
    return sin(x * M_PI) / (x * M_PI) if x else 1


def lanczos_weights(weights, centres, firsts, ends, double stretch):
    """Row i gets the weights of the pixels from firsts[i] up to ends[i] for a sample at centres[i], with sum 1."""
    cdef Rows rows = rows_of(weights)
    cdef const double* centre = <double*>items_of(centres, rows.height, 8)
    cdef const int32_t* first = <int32_t*>items_of(firsts, rows.height, 4)
    cdef const int32_t* end = <int32_t*>items_of(ends, rows.height, 4)
    cdef double* row
    cdef double distance, total, shrink = 1 / stretch
    cdef Py_ssize_t i, tap, count
    for i in range(rows.height):
        row, total, count = <double*>row_at(rows, 0, i), 0, min(end[i] - first[i], rows.width)
        for tap in range(count):
            distance = (first[i] + tap - centre[i] + 0.5) * shrink
            row[tap] = sinc(distance) * sinc(distance / LOBES) if -LOBES <= distance < LOBES else 0
            total += row[tap]
        for tap in range(count):
            row[tap] /= total


cdef Taps taps_of(firsts, weights) except *:
    cdef Taps taps = Taps(weights.shape[0], weights.shape[1], NULL, NULL)
    taps.firsts = <int32_t*>items_of(firsts, taps.length, 4)
    taps.weights = <double*>items_of(weights, taps.length * taps.count, 8)
    return taps


cdef struct Scratch:
    void* pixels  # a band of rows, column after column, so that a vector holds one pixel of each row
    double* levels  # the same as doubles, with zeros after it for the taps that have no weight
    float* rescaled  # the band at its new width, likewise
    float* rows  # the last `kept` rows at the new width: row y is in place y % kept
    Py_ssize_t kept
    Py_ssize_t stride


cdef void rescale_band(
    Scratch scratch, pixel_t* pixels, Rows plane, Py_ssize_t top, Taps across, double low
) noexcept nogil:
    """Give a vector's worth of rows their new width."""
    cdef Py_ssize_t x, tap, lane, band = Doubles.size()
    cdef const pixel_t* sources[VECTOR_BYTES]
    cdef float* targets[VECTOR_BYTES]
    cdef const double* column
    cdef Doubles total
    for lane in range(band):
        sources[lane] = <pixel_t*>row_at(plane, 0, min(top + lane, plane.height - 1))
        targets[lane] = scratch.rows + (top + lane) % scratch.kept * scratch.stride
    for x in range(plane.width):
        for lane in range(band):
            pixels[x * band + lane] = sources[lane][x]
    for x in range(plane.width):
        (Doubles.load(pixels + x * band) - low).store(scratch.levels + x * band)
    for x in range(across.length):
        total, column = Doubles(0), scratch.levels + across.firsts[x] * band
        for tap in range(across.count):
            total += Doubles.load(column + tap * band) * across.weights[x * across.count + tap]
        total.store(scratch.rescaled + x * band)
    for x in range(across.length):
        for lane in range(band):
            targets[lane][x] = scratch.rescaled[x * band + lane]


cdef void rescale_plane(
    pixel_t* out, Rows plane, Taps across, Taps down, Levels levels, Scratch scratch
) noexcept nogil:
    cdef Py_ssize_t y, x, tap, part, ready = 0, band = Doubles.size()
    cdef const float* row
    cdef Doubles totals[4]  # which do not wait for each other
    for y in range(down.length):
        while ready < down.firsts[y] + down.count:
            rescale_band(scratch, <pixel_t*>scratch.pixels, plane, ready, across, levels.low)
            ready += band
        x = 0
        while x < across.length:
            for part in range(4):
                totals[part] = Doubles(0)
            for tap in range(down.count):
                row = scratch.rows + ((down.firsts[y] + tap) & (scratch.kept - 1)) * scratch.stride + x
                for part in range(4):
                    totals[part] += Doubles.load(row + part * band) * down.weights[y * down.count + tap]
            for part in range(4):
                nearest_level(totals[part], levels).store(out + y * across.length + x + part * band)
            x += 4 * band


def rescale(out, plane, across_taps, down_taps, Levels levels):
    """Each axis has, for each new pixel, the first of the old ones behind it and their weights."""
    cdef Rows rows = rows_of(plane)
    cdef Taps across = taps_of(across_taps[0], across_taps[1]), down = taps_of(down_taps[0], down_taps[1])
    cdef void* target = items_of(out, down.length * across.length + SPARE_ITEMS, rows.itemsize)
    cdef Py_ssize_t band = Doubles.size(), old = (rows.width + across.count) * band, new = across.length * band
    cdef Scratch scratch = Scratch(NULL, NULL, NULL, NULL, 1, (across.length // SPARE_ITEMS + 1) * SPARE_ITEMS + 16)
    while scratch.kept < down.count + band:
        scratch.kept *= 2
    cdef void* memory = calloc(VECTOR_BYTES + 12 * old + 4 * (new + scratch.kept * scratch.stride), 1)
    if memory == NULL:
        raise MemoryError
    scratch.levels = <double*>aligned(memory)
    scratch.rows = <float*>(scratch.levels + old)
    scratch.rescaled = scratch.rows + scratch.kept * scratch.stride
    scratch.pixels = scratch.rescaled + new
    with nogil:
        if rows.itemsize == 1:
            rescale_plane(<uint8_t*>target, rows, across, down, levels, scratch)
        elif rows.itemsize == 2:
            rescale_plane(<uint16_t*>target, rows, across, down, levels, scratch)
        else:
            rescale_plane(<uint32_t*>target, rows, across, down, levels, scratch)
    free(memory)


# ---- Turning ----

cdef inline Doubles cubic(Doubles a, Doubles b, Doubles c, Doubles d, Doubles t, double low) noexcept nogil:
    """The cubic from b at t = 0 to c at t = 1, whose slopes there are c − a and d − b; less `low`."""
    return (b - low) + t * ((c - a) + t * (((a - b) * 2.0 + c - d) + t * (b - a - c + d)))


cdef inline Doubles floored(Doubles value) noexcept nogil:
    cdef Doubles nearest = rounded(value)
    return add_where(nearest > value, nearest, Doubles(-1))


cdef inline void copy_square(pixel_t* taps, Rows plane, Py_ssize_t top, Py_ssize_t left) noexcept nogil:
    """Put four pixels in each of four rows of taps. Beyond the plane's edge, the edge goes on."""
    cdef const pixel_t* row
    cdef int y, x
    if 0 <= top <= plane.height - 4 and 0 <= left <= plane.width - 4:
        for y in range(4):
            memcpy(taps + y * 4 * TURN_CHUNK, <pixel_t*>row_at(plane, 0, top + y) + left, 4 * sizeof(pixel_t))
    elif -3 < top < plane.height and -3 < left < plane.width:
        for y in range(4):
            row = <pixel_t*>row_at(plane, 0, min(max(top + y, 0), plane.height - 1))
            for x in range(4):
                taps[y * 4 * TURN_CHUNK + x] = row[min(max(left + x, 0), plane.width - 1)]


cdef void turn_chunk(
    pixel_t* out, pixel_t* taps, Rows plane, Turn turn, Levels levels, const double* centres, double y, Py_ssize_t n
) noexcept nogil:
    cdef int32_t lefts[TURN_CHUNK]
    cdef int32_t tops[TURN_CHUNK]
    cdef double across[TURN_CHUNK]  # how far each sample lies from the second of its four columns
    cdef double down[TURN_CHUNK]  # and rows
    cdef double inside[TURN_CHUNK]  # 1 or 0
    cdef double rows[4][TURN_CHUNK]
    cdef Doubles from_x, from_y, column, row, value, zero = Doubles(0)
    cdef const pixel_t* own
    cdef Py_ssize_t i
    cdef int r
    for i in Doubles.steps(n):
        from_x = Doubles.load(centres + i) * turn.cos + turn.sin * y + turn.left
        from_y = Doubles.load(centres + i) * -turn.sin + turn.cos * y + turn.top
        value = where(minimum(from_x, from_y) < zero, zero, Doubles(1))
        where(from_x < Doubles(plane.width), where(from_y < Doubles(plane.height), value, zero), zero).store(inside + i)
        column, row = floored(from_x - 0.5), floored(from_y - 0.5)
        (from_x - 0.5 - column).store(across + i)
        (from_y - 0.5 - row).store(down + i)
        (column - 1.0).store(lefts + i)
        (row - 1.0).store(tops + i)
    for i in range(n):
        copy_square(taps + 4 * i, plane, tops[i], lefts[i])
    for r in range(4):
        for i in Doubles.steps(n):
            own = taps + 4 * (r * TURN_CHUNK + i)
            cubic(
                every_fourth(own), every_fourth(own + 1), every_fourth(own + 2), every_fourth(own + 3),
                Doubles.load(across + i), levels.low,
            ).store(rows[r] + i)
    for i in Doubles.steps(n):
        value = cubic(
            Doubles.load(rows[0] + i), Doubles.load(rows[1] + i), Doubles.load(rows[2] + i), Doubles.load(rows[3] + i),
            Doubles.load(down + i), 0,
        )
        (value * Doubles.load(inside + i)).store(rows[0] + i)
    for i in Doubles.steps(n):
        nearest_level(Doubles.load(rows[0] + i), levels).store(out + i)


cdef void turn_plane(pixel_t* out, Rows plane, Turn turn, Levels levels, const double* centres) noexcept nogil:
    """In patches, whose pixels come from few cache lines. The rightmost goes first, since it runs into the next row."""
    cdef pixel_t taps[16 * TURN_CHUNK + 4]
    cdef Py_ssize_t band, strip, y, x
    for band in range((plane.height - 1) // TURN_BAND + 1):
        for strip in range((plane.width - 1) // TURN_CHUNK, -1, -1):
            x = strip * TURN_CHUNK
            for y in range(band * TURN_BAND, min((band + 1) * TURN_BAND, plane.height)):
                turn_chunk(
                    out + y * plane.width + x, &taps[0], plane, turn, levels, centres + x, y + 0.5,
                    min(TURN_CHUNK, plane.width - x),
                )


def turn(out, plane, Turn how, Levels levels, centres):
    """`centres` holds 0.5, 1.5 and so on, for the columns and SPARE more."""
    cdef Rows rows = rows_of(plane)
    cdef void* target = items_of(out, rows.height * rows.width + SPARE_ITEMS, rows.itemsize)
    cdef const double* xs = <double*>items_of(centres, rows.width + SPARE_ITEMS, 8)
    with nogil:
        if rows.itemsize == 1:
            turn_plane(<uint8_t*>target, rows, how, levels, xs)
        elif rows.itemsize == 2:
            turn_plane(<uint16_t*>target, rows, how, levels, xs)
        else:
            turn_plane(<uint32_t*>target, rows, how, levels, xs)
