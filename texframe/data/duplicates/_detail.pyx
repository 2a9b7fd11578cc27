"""Reduces a thumbnail to its detail: what is left without lighting, contrast, straight edges and regular patterns.

The result is close to white noise, so two different pieces of one material hardly correlate.
"""

from libc.math cimport M_PI, NAN, cos, fabs, sqrt
from libc.string cimport memset

cdef extern from "<math.h>" nogil:
    float sqrtf(float)

include "_layout.pxi"

cdef enum:
    REACH = 3  # of the local means
    PADDED = SIDE + 2 * REACH
    LOWEST = 2  # the band holds the cosines LOWEST..LOWEST + BAND − 1, of k / (2 SIDE) cycles a pixel
    BAND = 48

cdef double ROUNDING = 1e-11  # smaller differences, relative to the grey level, come from resampling a flat area
cdef float POWER_FLOOR = 0.1  # of the mean power: weaker frequencies are mostly noise, and are not raised in full
cdef float UNIT = 32  # one standard deviation, as stored

cdef float COSINES[BAND * SIDE]
cdef float COSINES_TRANSPOSED[SIDE * BAND]


cdef void fill_cosines() noexcept:
    cdef int k, x
    for k in range(BAND):
        for x in range(SIDE):
            COSINES[k * SIDE + x] = COSINES_TRANSPOSED[x * BAND + k] = cos(M_PI * (k + LOWEST) * (x + 0.5) / SIDE)


fill_cosines()


cdef inline double excess(const double* pixel, int stride) noexcept nogil:
    """The sum of a pixel's differences from its neighbours along one axis. NaN neighbours are left out."""
    cdef double total = 0, difference
    cdef int step
    for step in range(1, REACH + 1):
        difference = pixel[0] - pixel[step * stride]
        total += difference if difference == difference else 0
        difference = pixel[0] - pixel[-step * stride]
        total += difference if difference == difference else 0
    return total + 0 * pixel[0]  # NaN stays NaN


cdef void high_pass(float* out, const double* thumbnail) noexcept nogil:
    """Filter along x and then along y, which removes any f(x) + g(y): slopes, frames and bars. Flat areas become 0."""
    cdef double row[PADDED]
    cdef double across[PADDED * SIDE]
    cdef double both[AREA]
    cdef double largest[SIDE]
    cdef double value, scale = 0
    cdef int x, y, at
    for x in range(PADDED):
        row[x] = NAN
    for at in range(REACH * SIDE):
        across[at] = across[(REACH + SIDE) * SIDE + at] = NAN
    for y in range(SIDE):
        largest[y] = 0
        for x in range(SIDE):
            row[REACH + x] = thumbnail[y * SIDE + x]
        for x in range(SIDE):
            across[(REACH + y) * SIDE + x] = excess(&row[REACH + x], 1)
    for y in range(SIDE):
        for x in range(SIDE):
            at = y * SIDE + x
            value = excess(&across[REACH * SIDE + at], SIDE)
            value = value if fabs(value) > ROUNDING * fabs(thumbnail[at]) else 0
            both[at] = value
            largest[x] = max(largest[x], fabs(value))
    for x in range(SIDE):
        scale = max(scale, largest[x])
    # Single precision must hold the squares of these, whatever the image's unit.
    scale = 1e15 / scale if scale > 1e-290 else 0
    for at in range(AREA):
        value = both[at] * scale
        out[at] = value if value == value else 0


cdef inline void local_power(float* out, const float* values, int side, int reach) noexcept nogil:
    """The mean square in a window around each value of a square array, whose edges are mirrored."""
    cdef float row[PADDED]
    cdef float across[PADDED * SIDE]
    cdef float total, share = 1.0 / ((2 * reach + 1) * (2 * reach + 1))
    cdef int x, y, step, source
    for y in range(side + 2 * reach):
        source = min(max(y - reach, reach - 1 - y), 2 * side + reach - 1 - y)
        for x in range(side):
            row[reach + x] = values[source * side + x] * values[source * side + x]
        for step in range(reach):
            row[reach - 1 - step], row[reach + side + step] = row[reach + step], row[reach + side - 1 - step]
        for x in range(side):
            total = 0
            for step in range(2 * reach + 1):
                total += row[x + step]
            across[y * side + x] = total
    for x in range(side * side):
        total = 0
        for step in range(2 * reach + 1):
            total += across[x + step * side]
        out[x] = total * share


cdef void even_contrast(float* values) noexcept nogil:
    """Give every neighbourhood unit power, so that no edge, glint or hot pixel outweighs the rest."""
    cdef float power[AREA]
    cdef int at
    local_power(power, values, SIDE, REACH)
    for at in range(AREA):
        values[at] /= sqrtf(power[at] + <float> 1e-30)


cdef void whiten(float* values) noexcept nogil:
    """Divide each frequency by the amplitude around it, so that a weave's few strong frequencies count as few."""
    cdef float half[BAND * SIDE]
    cdef float spectrum[BAND * BAND]
    cdef float power[BAND * BAND]
    cdef float floor = 1e-30
    cdef int at
    multiply(half, COSINES, values, BAND, SIDE, SIDE, SIDE)
    multiply(spectrum, half, COSINES_TRANSPOSED, BAND, SIDE, BAND, BAND)
    local_power(power, spectrum, BAND, 1)
    for at in range(BAND * BAND):
        floor += power[at] * (POWER_FLOOR / (BAND * BAND))
    for at in range(BAND * BAND):
        spectrum[at] /= sqrtf(power[at] + floor)
    multiply(half, spectrum, COSINES, BAND, BAND, SIDE, SIDE)
    multiply(values, COSINES_TRANSPOSED, half, SIDE, BAND, SIDE, SIDE)


def write_detail(uint8_t[::1] signature, const double[:, ::1] thumbnail):
    """Fill a signature's detail. It is 0 where the thumbnail is NaN or flat."""
    cdef int8_t* detail = (<Signature*> &signature[0]).detail
    cdef float values[AREA]
    cdef float textured[AREA]
    cdef float value
    cdef int at
    with nogil:
        high_pass(values, &thumbnail[0, 0])
        for at in range(AREA):
            textured[at] = values[at] != 0
        even_contrast(values)
        whiten(values)
        even_contrast(values)
        for at in range(AREA):
            value = min(max(UNIT * values[at] * textured[at], <float> -127), <float> 127)
            detail[at] = <int> (value + <float> 128.5) - 128
