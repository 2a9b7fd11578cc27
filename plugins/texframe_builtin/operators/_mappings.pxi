# From bit patterns to histogram bins, by arithmetic: 2^32 entries fit no table, and lookups do not vectorise.

cpdef enum Mapping:
    RAW
    RI
    SHORT_RI  # of so few points that a lookup is quicker
    U2
    RIU2


cdef inline bits_t ones(bits_t x) noexcept nogil:
    """Count the set bits in pairs, then in fours, then in bytes."""
    x = <bits_t>(x - <bits_t>(<bits_t>(x >> 1) & <bits_t>0x55555555U))
    x = <bits_t>(<bits_t>(x & <bits_t>0x33333333U) + <bits_t>(<bits_t>(x >> 2) & <bits_t>0x33333333U))
    x = <bits_t>(<bits_t>(x + <bits_t>(x >> 4)) & <bits_t>0x0F0F0F0FU)
    if bits_t is not uint8_t:
        x = <bits_t>(x + <bits_t>(x >> 8))
    if bits_t is uint32_t:
        x = x + (x >> 16)
    return x & 63


cdef inline bits_t turned(bits_t x, bits_t top, bits_t every) noexcept nogil:
    """Rotate by one sample: each bit moves up, and the top one becomes bit 0."""
    return <bits_t>(<bits_t>(<bits_t>(x + x) & every) | (<bits_t>1 if x >= top else <bits_t>0))


cdef void uniform_labels(bits_t* out, const bits_t* bits, int points, int n) noexcept nogil:
    """A pattern is uniform if at most one run of ones starts in it: 00111000 has the one start 00001000."""
    cdef bits_t top = <bits_t>(<uint32_t>1 << (points - 1)), every = <bits_t>(top + top - 1), mixed = points + 1
    cdef bits_t starts, count
    cdef int i
    for i in range(n):
        starts = bits[i] & <bits_t>~turned(bits[i], top, every)
        count = ones(bits[i])
        out[i] = count if <bits_t>(starts & <bits_t>(starts - 1)) == 0 else mixed


cdef void oriented_labels(bits_t* out, const bits_t* bits, int points, int n) noexcept nogil:
    """Uniform patterns by length and then rotation, numbered as scikit-image's nri_uniform numbers them."""
    cdef bits_t top = <bits_t>(<uint32_t>1 << (points - 1)), every = <bits_t>(top + top - 1), p = points
    cdef bits_t full = points * (points - 1) + 1, mixed = full + 1, x, starts, before, first, label
    cdef int i
    for i in range(n):
        x = bits[i]
        starts = x & <bits_t>~turned(x, top, every)
        before = <bits_t>(starts - 1)
        first = ones(before)
        first = p if first == 0 else first
        label = <bits_t>(<bits_t>(ones(x) * p) + 1 - first)
        label = full if x == every else label
        label = x if x == 0 else label
        out[i] = label if <bits_t>(starts & before) == 0 else mixed


cdef void necklace_labels(bits_t* out, const bits_t* bits, int points, const uint32_t* ranks, int n) noexcept nogil:
    """The rank of each pattern's least rotation among all least rotations.

    For every 32 consecutive patterns, `ranks` holds how many least rotations come before them, and a bit for each that
    is one.
    """
    cdef uint32_t least[LABEL_CHUNK]
    cdef uint32_t earlier[LABEL_CHUNK]
    cdef uint32_t x, every = (<uint32_t>1 << points) - 1
    cdef const uint32_t* entry
    cdef int i, turn, back
    for i in range(n):
        least[i] = bits[i]
    for turn in range(1, points // 2 + 1):
        back = points - turn
        for i in range(n):
            x = bits[i]
            least[i] = min(least[i], min((x >> turn | x << back) & every, (x << turn | x >> back) & every))
    for i in range(n):
        entry = ranks + 2 * (least[i] >> 5)
        out[i], earlier[i] = <bits_t>entry[0], entry[1] & ((<uint32_t>1 << (least[i] & 31)) - 1)
    for i in range(n):
        out[i] += <bits_t>ones[uint32_t](earlier[i])


cdef enum:
    LABEL_CHUNK = 2048


def append_labels(
    code_t[::1] codes, bint first, uint64_t bins, const bits_t[::1] bits, int points, Mapping mapping,
    const uint32_t[:, ::1] ranks,
):
    """Append each pattern's label to its pixel's joint code, as one more digit: code·bins + label."""
    cdef bits_t buffer[LABEL_CHUNK]
    cdef const bits_t* labels = buffer
    cdef code_t* out
    cdef code_t base = <code_t>bins
    cdef Py_ssize_t at = 0
    cdef int n, i
    with nogil:
        while at < bits.shape[0]:
            n = min(LABEL_CHUNK, bits.shape[0] - at)
            if mapping == RAW:
                labels = &bits[at]
            elif mapping == RIU2:
                uniform_labels(&buffer[0], &bits[at], points, n)
            elif mapping == SHORT_RI:
                for i in range(n):
                    buffer[i] = <bits_t>ranks[bits[at + i], 0]
            elif mapping == U2:
                oriented_labels(&buffer[0], &bits[at], points, n)
            else:
                necklace_labels(&buffer[0], &bits[at], points, &ranks[0, 0], n)
            out = &codes[at]
            if first:
                for i in range(n):
                    out[i] = <code_t>labels[i]
            else:
                for i in range(n):
                    out[i] = <code_t>(out[i] * base + labels[i])
            at += n


def ternary_codes(code_t[::1] codes, const bits_t[::1] upper, const bits_t[::1] lower, int points):
    """Σ digit·3^p, where digit p is 2 if it is set in `upper`, 0 if in `lower`, and otherwise 1."""
    cdef code_t* out
    cdef const bits_t* up
    cdef const bits_t* down
    cdef bits_t bit
    cdef Py_ssize_t at = 0
    cdef int n, p, i
    with nogil:
        while at < upper.shape[0]:
            n = min(LABEL_CHUNK, upper.shape[0] - at)
            out, up, down = &codes[at], &upper[at], &lower[at]
            memset(out, 0, n * sizeof(code_t))
            for p in range(points - 1, -1, -1):
                bit = <bits_t>(<uint32_t>1 << p)
                for i in range(n):
                    out[i] = <code_t>(3 * out[i] + (up[i] & bit != 0) + (down[i] & bit == 0))
            at += n
