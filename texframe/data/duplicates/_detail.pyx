"""Reduces a thumbnail to its detail: what is left without lighting, contrast, straight edges and regular patterns.

The result is close to white noise, so two different pieces of one material hardly correlate.
"""

from libc.math cimport M_PI, NAN, cos, fabs

cdef extern from "<math.h>" nogil:
    float sqrtf(float)

include "_layout.pxi"

cdef enum:
    REACH = 3  # of the local means
    SPECTRAL_REACH = 2  # of the mean over neighbouring frequencies; at most REACH
    PADDED = SIDE + 2 * REACH
    LOWEST = 2  # even; the band holds the cosines LOWEST..LOWEST + BAND − 1, of k / (2 SIDE) cycles a pixel
    BAND = 48
    HALF = SIDE // 2
    HALF_BAND = BAND // 2

cdef double ROUNDING = 1e-11  # smaller differences, relative to the grey level, come from resampling a flat area
cdef float POWER_FLOOR = 0.02  # of the typical power: weaker frequencies are mostly noise, and are not raised in full
cdef float FADE = 56  # the cosine that is passed at half strength...
cdef float FADE_PER_PIXEL = 0.55  # ...or this times the image's length, if that is less
cdef float UNIT = 32  # one standard deviation, as stored
DETAIL_UNIT = int(UNIT)

# Even cosines are symmetric about the middle and odd ones antisymmetric, so half of each is enough.
cdef float COSINES[BAND][HALF]
cdef float COSINES_TRANSPOSED[2][HALF * HALF_BAND]  # the even ones, and the odd ones


cdef void fill_cosines() noexcept:
    cdef int k, x
    for k in range(BAND):
        for x in range(HALF):
            COSINES[k][x] = cos(M_PI * (k + LOWEST) * (x + 0.5) / SIDE)
            COSINES_TRANSPOSED[k % 2][x * HALF_BAND + k // 2] = COSINES[k][x]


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
    for x in range(SIDE):
        largest[x] = 0
    for at in range(REACH * SIDE):
        across[at] = across[(REACH + SIDE) * SIDE + at] = NAN
    for y in range(SIDE):
        for x in range(SIDE):
            value = thumbnail[y * SIDE + x]
            row[REACH + x] = value + 0 * value  # makes infinities NaN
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


cdef void fill_gains(float* gains, Py_ssize_t length) noexcept nogil:
    """Fade out the fine frequencies, which resampling and compression harm most, sooner if the image is small."""
    cdef float ratio, corner = min(FADE, FADE_PER_PIXEL * length)
    cdef int k
    for k in range(BAND):
        ratio = (k + LOWEST) * (k + LOWEST) / (corner * corner)
        gains[k] = 1 / (1 + ratio * ratio)


cdef inline void to_cosines(float* out, const float* values, int columns) noexcept nogil:
    """Transform each column from SIDE pixels to BAND cosines."""
    cdef float folded[2][HALF * SIDE]
    cdef int y, x, k
    for y in range(HALF):
        for x in range(columns):
            folded[0][y * columns + x] = values[y * columns + x] + values[(SIDE - 1 - y) * columns + x]
            folded[1][y * columns + x] = values[y * columns + x] - values[(SIDE - 1 - y) * columns + x]
    for k in range(BAND):
        multiply(out + k * columns, COSINES[k], folded[k % 2], 1, HALF, columns, columns)


cdef inline void from_cosines(float* out, const float* spectrum, int columns) noexcept nogil:
    """Transform each column from BAND cosines to SIDE pixels."""
    cdef float even[HALF * SIDE]
    cdef float odd[HALF * SIDE]
    cdef int y, x
    multiply(even, COSINES_TRANSPOSED[0], spectrum, HALF, HALF_BAND, columns, 2 * columns)
    multiply(odd, COSINES_TRANSPOSED[1], spectrum + columns, HALF, HALF_BAND, columns, 2 * columns)
    for y in range(HALF):
        for x in range(columns):
            out[y * columns + x] = even[y * columns + x] + odd[y * columns + x]
            out[(SIDE - 1 - y) * columns + x] = even[y * columns + x] - odd[y * columns + x]


cdef inline void transpose(float* out, const float* values, int rows, int columns) noexcept nogil:
    cdef int y, x
    for x in range(columns):
        for y in range(rows):
            out[x * rows + y] = values[y * columns + x]


cdef void whiten(float* values, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    """Divide each frequency by the amplitude around it, so that a weave's few strong frequencies count as few."""
    cdef float half[BAND * SIDE]
    cdef float transposed[SIDE * BAND]
    cdef float spectrum[BAND * BAND]
    cdef float power[BAND * BAND]
    cdef float gain_x[BAND]
    cdef float gain_y[BAND]
    cdef float amplitude = 1e-10, floor
    cdef int at, x, y
    to_cosines(half, values, SIDE)
    transpose(transposed, half, BAND, SIDE)
    to_cosines(spectrum, transposed, BAND)
    local_power(power, spectrum, BAND, SPECTRAL_REACH)
    for at in range(BAND * BAND):
        amplitude += sqrtf(power[at])
    amplitude /= BAND * BAND
    floor = POWER_FLOOR * amplitude * amplitude
    fill_gains(gain_y, rows)
    fill_gains(gain_x, columns)
    for x in range(BAND):
        for y in range(BAND):
            spectrum[x * BAND + y] *= gain_y[y] * gain_x[x] / sqrtf(power[x * BAND + y] + floor)
    from_cosines(transposed, spectrum, BAND)
    transpose(half, transposed, SIDE, BAND)
    from_cosines(values, half, SIDE)


def write_detail(uint8_t[::1] signature, const double[:, ::1] thumbnail, Py_ssize_t rows, Py_ssize_t columns):
    """Fill a signature's detail. It is 0 where the thumbnail is NaN or flat.

    ``rows`` and ``columns`` are the image's own lengths along the thumbnail's two axes.
    """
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
        whiten(values, rows, columns)
        even_contrast(values)
        for at in range(AREA):
            value = min(max(UNIT * values[at] * textured[at], <float> -127), <float> 127)
            detail[at] = <int> (value + <float> 128.5) - 128
