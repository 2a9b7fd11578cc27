"""Finds the strongest blobs of a signature's detail, and gives each a 64-bit code of its surroundings.

Blobs move with the surface, so a shifted copy has the same codes. A code is the signs of 8 × 8 cosine coefficients.
Mirroring x negates those of odd order in x, and swapping the axes transposes them: no patch needs to be turned.

A few large windows at fixed places get codes too. They find unshifted copies in which only coarse detail survived.
"""

from libc.math cimport M_PI, cos, fabs
from libc.string cimport memcpy, memset

cdef extern from "<math.h>" nogil:
    float fabsf(float)

include "_layout.pxi"

SIGNATURE_BYTES = sizeof(Signature)

cdef enum:
    PATCH = 16  # holds a window of 15 pixels at any fraction of a pixel
    PHASES = 8  # such fractions
    ORDERS = 8
    BITS = ORDERS * ORDERS
    MARGIN = 5  # landmarks keep this far from the edges
    BORDER = 4  # of zeros, for patches that reach further
    PADDED = SIDE + 2 * BORDER
    STRENGTHS = 256  # the blur multiplies by 256, so a blob's height over 128 is below this
    WINDOW = 48  # the side of a fixed window
    WINDOWS = 3  # along each axis
    WINDOW_STEP = (SIDE - WINDOW) // (WINDOWS - 1)
    # The coefficients (row, column) of orders (2, 3) and (3, 2) change like a vector's x and y: they point a direction.
    POINTER_X = 1 * ORDERS + 2
    POINTER_Y = 2 * ORDERS + 1

cdef float BASIS[PHASES][ORDERS * PATCH]
cdef float BASIS_TRANSPOSED[PHASES][PATCH * ORDERS]
cdef float WINDOW_BASIS[ORDERS * WINDOW]
cdef float WINDOW_BASIS_TRANSPOSED[WINDOW * ORDERS]
# In each orientation, bit b is the sign of SIGN[b] × coefficient SOURCE[b].
cdef int SOURCE[8][BITS]
cdef float SIGN[8][BITS]


cdef fill_tables():
    cdef int phase, order, x, orientation, bit, row, column
    cdef double offset, window = PATCH - 1
    for phase in range(PHASES):
        for order in range(ORDERS):
            for x in range(PATCH):
                offset = x - (PATCH // 2 - 1) - phase / <double> PHASES
                BASIS[phase][order * PATCH + x] = BASIS_TRANSPOSED[phase][x * ORDERS + order] = (
                    min(PATCH // 2 - fabs(offset), 1.0) * cos(M_PI * (order + 1) * (offset / window + 0.5))
                )
    # The detail lacks a window's two lowest orders. Skipping two keeps odd orders odd, so mirroring acts alike.
    for order in range(ORDERS):
        for x in range(WINDOW):
            WINDOW_BASIS[order * WINDOW + x] = WINDOW_BASIS_TRANSPOSED[x * ORDERS + order] = cos(
                M_PI * (order + 3) * (x + 0.5) / WINDOW
            )
    # Coarse coefficients survive most, so they come first, in the key. The pointer's own are always positive.
    ranked = sorted([
        (bit in (POINTER_X, POINTER_Y), (bit // ORDERS + 1) ** 2 + (bit % ORDERS + 1) ** 2, bit) for bit in range(BITS)
    ])
    for orientation in range(8):
        for bit in range(BITS):
            row, column = divmod(ranked[bit][2], ORDERS)
            if orientation & SWAP:
                row, column = column, row
            SOURCE[orientation][bit] = row * ORDERS + column
            SIGN[orientation][bit] = 1
            if orientation & MIRROR_X and column % 2 == 0:
                SIGN[orientation][bit] *= -1
            if orientation & MIRROR_Y and row % 2 == 0:
                SIGN[orientation][bit] *= -1


fill_tables()


cdef inline float binomial(const float* at, int stride) noexcept nogil:
    return 6 * at[0] + 4 * (at[stride] + at[-stride]) + (at[2 * stride] + at[-2 * stride])


cdef inline int peak_phases(const float* at, int stride) noexcept nogil:
    """Where the parabola through a peak and its two neighbours turns, in phases from the peak."""
    cdef float offset = (at[stride] - at[-stride]) / (2 * (2 * at[0] - at[stride] - at[-stride]))
    return <int> (PHASES * (offset + 1) + <float> 0.5) - PHASES


cdef void write_view(View* view, const float* coefficients, int orientation) noexcept nogil:
    cdef float turned[BITS]
    cdef int32_t sizes[KEY_BITS]
    cdef int32_t ranks[KEY_BITS]
    cdef uint8_t ranked[KEY_BITS]
    cdef uint64_t code = 0
    cdef int bit, other, rank
    for bit in range(BITS):
        turned[bit] = SIGN[orientation][bit] * coefficients[SOURCE[orientation][bit]]
        code |= <uint64_t> (turned[bit] > 0) << bit
    for bit in range(KEY_BITS):
        sizes[bit], ranks[bit] = <int32_t> fabsf(turned[bit]) * KEY_BITS + bit, 0  # no two sizes are equal
    for other in range(KEY_BITS):
        for bit in range(KEY_BITS):
            ranks[bit] += sizes[other] < sizes[bit]
    for bit in range(KEY_BITS):
        ranked[ranks[bit]] = bit
    for rank in range(WEAK_BITS):
        view.weakest[rank] = ranked[rank]
    view.code, view.orientation = code, orientation


cdef void add_landmark(Signature* signature, const float* coefficients, int x, int y) noexcept nogil:
    """Add two views: the standard orientation, and the one that noise would most likely make the standard."""
    cdef View* views = &signature.views[signature.view_count]
    # The standard orientation turns the pointer to between 0° and 45°. The second crosses the nearer of those limits.
    cdef float along = coefficients[POINTER_X], down = coefficients[POINTER_Y]
    if along == 0 and down == 0:
        return
    cdef bint swap = fabsf(down) > fabsf(along)
    cdef int standard = MIRROR_X * (along < 0) + MIRROR_Y * (down < 0) + SWAP * swap, change = SWAP
    if min(fabsf(along), fabsf(down)) < <float> 0.41421 * max(fabsf(along), fabsf(down)):  # tan 22.5°
        change = MIRROR_X if swap else MIRROR_Y
    write_view(&views[0], coefficients, standard)
    write_view(&views[1], coefficients, standard ^ change)
    views[0].x = views[1].x = x
    views[0].y = views[1].y = y
    signature.view_count += 2


cdef void add_blob(Signature* signature, const float* padded, const float* blurred, int at) noexcept nogil:
    cdef float half[ORDERS * PATCH]
    cdef float coefficients[BITS]
    cdef int x = at % PADDED * PHASES + peak_phases(blurred + at, 1)
    cdef int y = at // PADDED * PHASES + peak_phases(blurred + at, PADDED)
    cdef const float* patch = padded + (y // PHASES - PATCH // 2 + 1) * PADDED + x // PHASES - PATCH // 2 + 1
    multiply(half, BASIS[y % PHASES], patch, ORDERS, PATCH, PATCH, PADDED)
    multiply(coefficients, half, BASIS_TRANSPOSED[x % PHASES], ORDERS, PATCH, ORDERS, ORDERS)
    x, y = x - BORDER * PHASES, y - BORDER * PHASES
    add_landmark(signature, coefficients, x * SUBPIXELS // PHASES, y * SUBPIXELS // PHASES)


cdef void add_windows(Signature* signature, const float* padded) noexcept nogil:
    cdef float strip[ORDERS * SIDE]  # shared by a row of windows
    cdef float half[ORDERS * WINDOW]
    cdef float coefficients[BITS]
    cdef int row, column, order, x, y, centre = (WINDOW - 1) * SUBPIXELS // 2
    for row in range(WINDOWS):
        y = row * WINDOW_STEP
        multiply(strip, WINDOW_BASIS, padded + (BORDER + y) * PADDED + BORDER, ORDERS, WINDOW, SIDE, PADDED)
        for column in range(WINDOWS):
            x = column * WINDOW_STEP
            for order in range(ORDERS):
                memcpy(half + order * WINDOW, strip + order * SIDE + x, WINDOW * sizeof(float))
            multiply(coefficients, half, WINDOW_BASIS_TRANSPOSED, ORDERS, WINDOW, ORDERS, ORDERS)
            add_landmark(signature, coefficients, x * SUBPIXELS + centre, y * SUBPIXELS + centre)


cdef int find_blobs(int* places, uint8_t* strengths, const float* blurred) noexcept nogil:
    """List the pixels that are brighter, or darker, than zero and their eight neighbours."""
    cdef int32_t strength[SIDE]
    cdef int x, y, start, count = 0
    cdef const float* above
    cdef const float* level
    cdef const float* below
    cdef float high, low
    for y in range(MARGIN, SIDE - MARGIN):
        start = (BORDER + y) * PADDED + BORDER
        for x in range(SIDE):
            level = blurred + start + x - 1
            above, below = level - PADDED, level + PADDED
            high = max(above[0], above[1], above[2], level[0], level[2], below[0], below[1], below[2], <float> 0)
            low = min(above[0], above[1], above[2], level[0], level[2], below[0], below[1], below[2], <float> 0)
            strength[x] = <int32_t> fabsf(level[1]) // 128 * ((level[1] > high) | (level[1] < low))
        for x in range(MARGIN, SIDE - MARGIN):
            places[count], strengths[count] = start + x, strength[x]
            count += strength[x] > 0
    return count


cdef void add_strongest_blobs(Signature* signature, const float* padded, const float* blurred) noexcept nogil:
    cdef int places[AREA]
    cdef uint8_t strengths[AREA]
    cdef int histogram[STRENGTHS]
    cdef int at, count = find_blobs(places, strengths, blurred), weakest = STRENGTHS - 1
    cdef int room = (MOST_VIEWS - signature.view_count) // 2
    memset(histogram, 0, sizeof(histogram))
    for at in range(count):
        histogram[strengths[at]] += 1
    # All blobs above the weakest strength fit, and leave room for some at it.
    while weakest > 0 and histogram[weakest] <= room:
        room -= histogram[weakest]
        weakest -= 1
    for at in range(count):
        if strengths[at] > weakest or (strengths[at] == weakest and room > 0):
            room -= strengths[at] == weakest
            add_blob(signature, padded, blurred, places[at])


def write_landmarks(uint8_t[::1] row):
    """Fill a signature's views from its detail."""
    cdef Signature* signature = <Signature*> &row[0]
    cdef float padded[PADDED * PADDED]
    cdef float across[PADDED * PADDED]
    cdef float blurred[PADDED * PADDED]
    cdef int x, y, at
    with nogil:
        memset(padded, 0, sizeof(padded))
        for y in range(SIDE):
            for x in range(SIDE):
                padded[(BORDER + y) * PADDED + BORDER + x] = signature.detail[y * SIDE + x]
        for at in range(2, PADDED * PADDED - 2):
            across[at] = binomial(padded + at, 1)
        for at in range(BORDER * PADDED, (BORDER + SIDE) * PADDED):
            blurred[at] = binomial(across + at, PADDED)
        signature.view_count = 0
        add_windows(signature, padded)
        add_strongest_blobs(signature, padded, blurred)
