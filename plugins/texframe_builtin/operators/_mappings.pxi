# From bit patterns to histogram bins, by arithmetic: 2^32 entries fit no table, and a vector has no quick lookup.

cpdef enum Mapping:
    RAW
    RI
    SHORT_RI  # of so few points that a lookup is quicker
    U2
    RIU2

cdef enum:
    LABEL_CHUNK = 2048
    MAX_DIGITS = 32


cdef struct Digit:
    const void* bits
    int points
    Mapping mapping
    uint64_t bins
    const uint32_t* ranks


cdef inline Vector[bits_t] run_starts(Vector[bits_t] x, bits_t top) noexcept nogil:
    """The ones that follow a zero, round the circle: 00111000 has the one start 00001000."""
    cdef Vector[bits_t] turned = add_where(x >= top, x + x, Vector[bits_t](1))
    return x ^ (x & turned)


cdef inline Vector[bits_t] uniform_label(const bits_t* bits, int points) noexcept nogil:
    """A pattern is uniform if at most one run of ones starts in it."""
    cdef bits_t top = <uint32_t>1 << (points - 1), zero = 0, one = 1
    cdef Vector[bits_t] x = Vector[bits_t].load(bits), starts = run_starts(x, top)
    return where(starts & (starts - one) == zero, count_ones(x), Vector[bits_t](points + 1))


cdef void oriented_labels(bits_t* out, const bits_t* bits, int points, Py_ssize_t n) noexcept nogil:
    """Uniform patterns by length and then rotation, numbered as scikit-image's nri_uniform numbers them."""
    cdef bits_t top = <uint32_t>1 << (points - 1), every = top + top - 1, zero = 0, one = 1
    cdef Vector[bits_t] turns = Vector[bits_t](points), full = Vector[bits_t](points * (points - 1) + 1)
    cdef Vector[bits_t] x, starts, before, first, label
    cdef Py_ssize_t i
    for i in Vector[bits_t].steps(n):
        x = Vector[bits_t].load(bits + i)
        starts = run_starts(x, top)
        before = starts - one
        first = count_ones(before)
        label = count_ones(x) * turns + one - where(first == zero, turns, first)
        label = where(x == zero, x, where(x == every, full, label))
        where(starts & before == zero, label, full + one).store(out + i)


cdef void necklace_labels(
    uint32_t* out, const uint32_t* bits, int points, const uint32_t* ranks, Py_ssize_t n
) noexcept nogil:
    """The rank of each pattern's least rotation among all least rotations.

    For every 32 consecutive patterns, `ranks` holds how many least rotations come before them, and a bit for each that
    is one.
    """
    cdef uint32_t earlier[LABEL_CHUNK]
    cdef Vector[uint32_t] x, turned, least
    cdef const uint32_t* entry
    cdef Py_ssize_t i
    cdef int first, turn, spare = 32 - points
    for i in Vector[uint32_t].steps(n):
        x, least, first = Vector[uint32_t].load(bits + i) << spare, Vector[uint32_t](<uint32_t>-1), 0
        x = x | x >> points
        # The pattern lies in the top bits, and starts again below them. So doubling turns it, `spare` times over.
        while first < points:
            turned = x << first | x >> (points - first)
            for turn in range(min(spare + 1, points - first)):
                least, turned = minimum(least, turned), turned + turned
            first += spare + 1
        (least >> spare).store(out + i)
    for i in range(n):
        entry = ranks + 2 * (out[i] >> 5)
        out[i], earlier[i] = entry[0], entry[1] << 1 << (31 - (out[i] & 31))  # only the bits below its own remain
    for i in Vector[uint32_t].steps(n):
        (Vector[uint32_t].load(out + i) + count_ones(Vector[uint32_t].load(earlier + i))).store(out + i)


cdef const bits_t* labels_of(bits_t* room, const bits_t* bits, Digit digit, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if digit.mapping == RAW:
        return bits
    if digit.mapping == RIU2:
        for i in Vector[bits_t].steps(n):
            uniform_label(bits + i, digit.points).store(room + i)
    elif digit.mapping == U2:
        oriented_labels(room, bits, digit.points, n)
    elif bits_t is uint32_t:
        necklace_labels(room, bits, digit.points, digit.ranks, n)
    else:
        for i in range(n):
            room[i] = digit.ranks[bits[i]]
    return room


cdef inline void append_label(code_t* codes, bint first, Vector[code_t] label, code_t bins) noexcept nogil:
    if not first:
        label += times(Vector[code_t].load(codes), bins)
    label.store(codes)


cdef void append_digit(code_t* codes, bint first, const bits_t* bits, Digit digit, Py_ssize_t n) noexcept nogil:
    """code·bins + label."""
    cdef bits_t room[LABEL_CHUNK]
    cdef Py_ssize_t i
    if code_t is uint8_t and bits_t is uint8_t:
        if digit.mapping == RIU2:  # the usual case, in one pass
            for i in Vector[code_t].steps(n):
                append_label[code_t](codes + i, first, uniform_label(bits + i, digit.points), digit.bins)
            return
    cdef const bits_t* labels = labels_of(&room[0], bits, digit, n)
    for i in Vector[code_t].steps(n):
        append_label[code_t](codes + i, first, Vector[code_t].load(labels + i), digit.bins)


cdef inline void completed_codes(
    uint8_t* codes, const uint8_t* first, const uint8_t* second, const uint8_t* bright, Py_ssize_t n
) noexcept nogil:
    """The joint code of two riu2 patterns of eight points and one bit, while the patterns are still in the cache."""
    cdef Vector[uint8_t] both
    cdef Py_ssize_t i
    for i in Vector[uint8_t].steps(n):
        both = times(uniform_label(first + i, 8), <uint8_t>10) + uniform_label(second + i, 8)
        (both + both + Vector[uint8_t].load(bright + i)).store(codes + i)


cdef void fold_digits(code_t* codes, Frame frame, const Digit* digits, int count) noexcept nogil:
    cdef Chunk chunk = BEFORE_FIRST
    cdef Digit digit
    cdef int place
    while advance(&chunk, frame, LABEL_CHUNK):
        for place in range(count):
            digit = digits[place]
            if digit.points <= 8:
                append_digit(codes + chunk.at, place == 0, <const uint8_t*>digit.bits + chunk.at, digit, chunk.n)
            elif digit.points <= 16:
                append_digit(codes + chunk.at, place == 0, <const uint16_t*>digit.bits + chunk.at, digit, chunk.n)
            else:
                append_digit(codes + chunk.at, place == 0, <const uint32_t*>digit.bits + chunk.at, digit, chunk.n)


cdef Digit digit_of(mapping) except *:
    cdef Digit digit = Digit(NULL, mapping.points, mapping.kind, mapping.bins, NULL)
    if mapping.ranks is not None:
        digit.ranks = <uint32_t*>items_of(mapping.ranks, 1, 4)
    return digit


cdef int count_digits(digits) except -1:
    if not 0 < len(digits) <= MAX_DIGITS:
        raise ValueError(f"a code has 1 to {MAX_DIGITS} digits")
    return len(digits)


def joint_codes(Frame frame, codes, patterns):
    """Each pixel's labels as the digits of one code. Takes (bits, mapping) for each, the most significant first."""
    cdef Py_ssize_t itemsize = codes.itemsize
    cdef void* out = results_of(codes, frame, min(itemsize, 4))
    cdef Digit digits[MAX_DIGITS]
    cdef int place, count = count_digits(patterns)
    for place, (bits, mapping) in enumerate(patterns):
        digits[place] = digit_of(mapping)
        digits[place].bits = results_of(bits, frame, pattern_size(digits[place].points))
    with nogil:
        if itemsize == 1:
            fold_digits(<uint8_t*>out, frame, digits, count)
        elif itemsize == 2:
            fold_digits(<uint16_t*>out, frame, digits, count)
        else:
            fold_digits(<uint32_t*>out, frame, digits, count)


cdef void ternary_digits(
    code_t* codes, const bits_t* upper, const bits_t* lower, int points, Frame frame
) noexcept nogil:
    cdef Vector[code_t] up, down, code, bit, one = Vector[code_t](1), zero = Vector[code_t](0)
    cdef Chunk chunk = BEFORE_FIRST
    cdef Py_ssize_t i
    cdef int p
    while advance(&chunk, frame, frame.step):
        for i in Vector[code_t].steps(chunk.n):
            up, down, code = Vector[code_t].load(upper + chunk.at + i), Vector[code_t].load(lower + chunk.at + i), zero
            for p in range(points - 1, -1, -1):
                bit = Vector[code_t](<uint32_t>1 << p)
                code = add_where(down & bit == zero, add_where(up & bit == bit, code + code + code, one), one)
            code.store(codes + chunk.at + i)


def ternary_codes(Frame frame, codes, upper, lower, int points):
    """Σ digit·3^p, where digit p is 2 if it is set in `upper`, 0 if in `lower`, and otherwise 1."""
    cdef void* out = results_of(codes, frame, 1 if points <= 5 else 2 if points <= 10 else 4)
    cdef const void* up = results_of(upper, frame, pattern_size(points))
    cdef const void* down = results_of(lower, frame, pattern_size(points))
    with nogil:
        if points <= 5:
            ternary_digits(<uint8_t*>out, <const uint8_t*>up, <const uint8_t*>down, points, frame)
        elif points <= 8:
            ternary_digits(<uint16_t*>out, <const uint8_t*>up, <const uint8_t*>down, points, frame)
        elif points <= 10:
            ternary_digits(<uint16_t*>out, <const uint16_t*>up, <const uint16_t*>down, points, frame)
        elif points <= 16:
            ternary_digits(<uint32_t*>out, <const uint16_t*>up, <const uint16_t*>down, points, frame)
        else:
            ternary_digits(<uint32_t*>out, <const uint32_t*>up, <const uint32_t*>down, points, frame)
