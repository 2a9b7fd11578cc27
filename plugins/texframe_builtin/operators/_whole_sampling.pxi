# The eight samples of a whole radius on 8- or 16-bit pixels, as whole numbers. `whole_rings.py` derives the weights,
# and explains why comparing these samples is exact.

cdef enum:
    WHOLE_CHUNK = 256

cpdef enum:
    MAX_WHOLE_RADIUS = 32


cdef struct WholeRing:
    Py_ssize_t radius  # of the samples on the axes
    Py_ssize_t k  # a diagonal's near pixel lies so many rows and columns away
    int64_t near  # the weights of a diagonal's pixels; the two at the sides have the same
    int64_t side
    int64_t far
    int64_t scale  # their sum, which is 2q
    int64_t rest  # over 2^16: the share of the slope that `for_signs` leaves out of its weights
    int64_t q  # where p / q stands for radius·√2
    int64_t inverse  # of p, modulo q
    double excess  # p − q·radius·√2


cdef inline const pixel_t* on_axis(const pixel_t* x, Py_ssize_t width, Py_ssize_t radius, int p) noexcept nogil:
    """Sample p of 0, 2, 4 and 6: east, north, west and south."""
    return x + radius * (1 if p == 0 else -width if p == 2 else -1 if p == 4 else width)


cdef inline Py_ssize_t down_of(Py_ssize_t width, int p) noexcept nogil:
    """Diagonals 1 and 3 lie above the centre."""
    return -width if p < 4 else width


cdef inline Py_ssize_t across_of(int p) noexcept nogil:
    """Diagonals 3 and 5 lie to its left."""
    return -1 if 2 < p < 6 else 1


cdef inline Vector[int32_t] add_light_diagonal(
    Vector[int32_t] total, const uint8_t* x, Py_ssize_t width, WholeRing ring, int p
) noexcept nogil:
    """Add sample p of 1, 3, 5 and 7, as two pairs of neighbours. The weights must fit 16 bits."""
    cdef Py_ssize_t down = down_of(width, p)
    x += ring.k * (down + across_of(p))
    if across_of(p) > 0:
        return add_pairs(add_pairs(total, x, ring.near, ring.side), x + down, ring.side, ring.far)
    return add_pairs(add_pairs(total, x - 1, ring.side, ring.near), x + down - 1, ring.far, ring.side)


# With heavier weights, the diagonals share their products. The two above the centre lie between the same two rows, and
# each is one column of them, weighed as the nearer (near, side), plus the next, weighed as the farther (side, far).
# So every column is weighed once in each way, for the rows above and for those below.

cdef enum:
    COLUMNS_ROW = WHOLE_CHUNK + 2 * MAX_WHOLE_RADIUS
    COLUMNS_ROOM = 4 * COLUMNS_ROW + VECTOR_BYTES


cdef void weigh_columns(
    lane_t* columns, const pixel_t* x, Py_ssize_t width, Py_ssize_t n, WholeRing ring
) noexcept nogil:
    """Fill four rows, for the columns from k + 1 before a chunk to k + 1 after it."""
    cdef lane_t near = ring.near, side = ring.side, far = ring.far
    cdef Vector[lane_t] inner, outer
    cdef Py_ssize_t i, down
    cdef int half
    x -= ring.k + 1
    for i in Vector[lane_t].steps(n + 2 * ring.k + 2):
        for half in range(2):
            down = width if half else -width
            inner, outer = Vector[lane_t].load(x + ring.k * down + i), Vector[lane_t].load(x + (ring.k + 1) * down + i)
            (inner * near + outer * side).store(columns + 2 * half * COLUMNS_ROW + i)
            (inner * side + outer * far).store(columns + (2 * half + 1) * COLUMNS_ROW + i)


cdef inline Vector[lane_t] heavy_diagonal(const lane_t* columns, Py_ssize_t k, int p) noexcept nogil:
    """Sample p of 1, 3, 5 and 7, from what `weigh_columns` left for this pixel."""
    columns += (0 if p < 4 else 2 * COLUMNS_ROW) + k + 1 + k * across_of(p)
    return Vector[lane_t].load(columns) + Vector[lane_t].load(columns + COLUMNS_ROW + across_of(p))


cdef int64_t least_reaching(WholeRing ring, double distance) noexcept nogil:
    """The least scaled |sample − centre| whose true value reaches a distance.

    Scaled differences are within a half of the truth, so only the one nearest to the scaled distance is in doubt. It
    is q·whole + p·slope for just one slope that pixels can produce, and that slope gives its error.
    """
    cdef double target = distance * ring.scale
    cdef int64_t nearest = <int64_t>floor(target + 0.5), slope = nearest % ring.q * ring.inverse % ring.q
    if 2 * slope > ring.q:
        slope -= ring.q
    return nearest if nearest - target >= slope * ring.excess else nearest + 1
