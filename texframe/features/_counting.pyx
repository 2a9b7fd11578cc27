# distutils: language = c++
"""Counts code maps into histograms, by part and under a mask."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from texframe.runtime.arrays cimport SPARE_ITEMS, Rows, items_of, row_at, rows_of
from texframe.runtime.vectors cimport *

SPARE = SPARE_ITEMS

ctypedef Vector[uint8_t] Bytes
ctypedef Vector[uint16_t] Shorts
ctypedef Vector[int32_t] Ints

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused count_t:
    uint32_t
    double

cdef enum:
    # A map is counted in blocks, each copied to where whole vectors can be read. A byte can count its vectors.
    BLOCK = 3968
    # Neighbours often share a bin, and each increment would wait for the last; so they go to four tables in turn.
    TABLES = 4
    MAX_REPEATED_BINS = 2048
    # With so few bins, comparing whole vectors with each bin is quicker than incrementing.
    MAX_COMPARED_BINS = VECTOR_BYTES // 2 + 2
    # Two neighbouring bytes can be counted at once, as one 16-bit number. A large map repays the table that takes.
    MIN_PAIRED_PIXELS = 50_000
    PAIRED_BLOCKS = 65535 // (BLOCK // 2)  # that its 16-bit counts can hold


cdef struct Map:
    const char* codes
    Py_ssize_t height
    Py_ssize_t width
    Py_ssize_t stride  # in bytes
    const uint16_t* parts  # or NULL
    const uint8_t* counted  # or NULL


cdef struct Tally:
    uint32_t* counts  # TABLES tables, `step` apart; or one, with a step of 0
    Py_ssize_t step
    uint32_t bins
    uint32_t size  # of a table, which is followed by one more bin for the pixels that do not count
    uint16_t* pairs  # a row of 256 for each bin, all zero between maps, or NULL


cdef inline void gather(code_t* block, Map map, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    """Copy n codes, row after row, and fill up the last vector with zeros."""
    cdef Py_ssize_t y = at // map.width, x = at % map.width, piece
    memset(block + n, 0, VECTOR_BYTES * sizeof(code_t))
    while n:
        piece = min(n, map.width - x)
        memcpy(block, map.codes + y * map.stride + x * sizeof(code_t), piece * sizeof(code_t))
        block, n, y, x = block + piece, n - piece, y + 1, 0


cdef inline code_t largest(const code_t* block, Py_ssize_t n) noexcept nogil:
    cdef Vector[code_t] most = Vector[code_t](0)
    cdef Py_ssize_t i
    for i in Vector[code_t].steps(n):
        most = maximum(most, Vector[code_t].load(block + i))
    return largest_of(most)


cdef inline void increment(Tally tally, const code_t* places, Py_ssize_t n) noexcept nogil:
    cdef uint32_t* first = tally.counts
    cdef uint32_t* second = first + tally.step
    cdef uint32_t* third = second + tally.step
    cdef uint32_t* fourth = third + tally.step
    cdef Py_ssize_t i
    for i in range(0, n - 3, 4):
        first[places[i]] += 1
        second[places[i + 1]] += 1
        third[places[i + 2]] += 1
        fourth[places[i + 3]] += 1
    for i in range(n - n % 4, n):
        first[places[i]] += 1


cdef inline void increment_pairs(Tally tally, const uint8_t* block, Py_ssize_t n) noexcept nogil:
    cdef uint16_t four[4]
    cdef Py_ssize_t i, pair
    for i in range(0, n - 7, 8):
        memcpy(four, block + i, 8)
        for pair in range(4):
            tally.pairs[four[pair]] += 1
    for i in range(n - n % 8, n):
        tally.counts[block[i]] += 1


cdef void empty_pairs(Tally tally) noexcept nogil:
    """A pair counts once for its row's code, and once for its column's."""
    cdef uint16_t columns[256]
    cdef uint16_t* row
    cdef Shorts counts, total
    cdef Py_ssize_t code, i
    memset(columns, 0, sizeof(columns))
    for code in range(tally.size + 1):
        row, total = tally.pairs + 256 * code, Shorts(0)
        for i in Shorts.steps(tally.size + 1):
            counts = Shorts.load(row + i)
            total += counts
            (Shorts.load(columns + i) + counts).store(columns + i)
            Shorts(0).store(row + i)
        tally.counts[code] += sum_of(partial_sums(total))
    for code in range(tally.size + 1):
        tally.counts[code] += columns[code]


cdef inline void compare_with_bins(Tally tally, uint8_t* block, Py_ssize_t n, uint32_t last) noexcept nogil:
    """Three bins at a time. Bin `last` gets whatever is left, so riu2's ten take three rounds."""
    cdef Bytes codes, one = Bytes(1)
    cdef Bytes hits[3]
    cdef Py_ssize_t i, found, rest = n
    cdef uint32_t bin, which
    Bytes(255).store(block + n)
    for bin in range(0, last, 3):
        for which in range(3):
            hits[which] = Bytes(0)
        for i in Bytes.steps(n):
            codes = Bytes.load(block + i)
            for which in range(3):
                hits[which] = add_where(codes == Bytes(bin + which), hits[which], one)
        for which in range(min(3, last - bin)):
            found = sum_of(partial_sums(hits[which]))
            tally.counts[bin + which] += found
            rest -= found
    tally.counts[last] += rest


cdef inline void count_bytes(Tally tally, uint8_t* block, const uint8_t* counted, Py_ssize_t n) noexcept nogil:
    """Of one part, with fewer than 256 bins."""
    cdef Py_ssize_t i
    if counted:
        for i in Bytes.steps(n):
            where(Bytes.load(counted + i) == Bytes(0), Bytes(tally.size), Bytes.load(block + i)).store(block + i)
    if tally.bins <= MAX_COMPARED_BINS:
        compare_with_bins(tally, block, n, tally.size if counted else tally.size - 1)
    elif tally.pairs:
        increment_pairs(tally, block, n)
    else:
        increment[uint8_t](tally, block, n)


cdef inline void find_places(
    int32_t* places, Tally tally, const code_t* block, const uint16_t* parts, const uint8_t* counted, Py_ssize_t n
) noexcept nogil:
    cdef Ints place
    cdef Py_ssize_t i
    for i in Ints.steps(n):
        place = Ints.load(block + i)
        if parts:
            place += Ints.load(parts + i) * Ints(tally.bins)
        if counted:
            place = where(Ints.load(counted + i) == Ints(0), Ints(tally.size), place)
        place.store(places + i)


cdef bint count_map(Tally tally, Map map, code_t* block) noexcept nogil:
    cdef int32_t places[BLOCK]
    cdef uint16_t parts_room[BLOCK]
    cdef uint8_t counted_room[BLOCK]
    cdef const uint16_t* parts = NULL
    cdef const uint8_t* counted = NULL
    cdef Py_ssize_t at = 0, n
    while at < map.height * map.width:
        n = min(BLOCK, map.height * map.width - at)
        gather(block, map, at, n)
        if largest(block, n) >= tally.bins:
            return False
        if map.parts:
            parts = <uint16_t*>memcpy(parts_room, map.parts + at, n * sizeof(uint16_t))
        if map.counted:
            counted = <uint8_t*>memcpy(counted_room, map.counted + at, n)
        if sizeof(code_t) == 1 and tally.bins < 256 and not parts:
            count_bytes(tally, <uint8_t*>block, counted, n)
        elif parts or counted:
            find_places(places, tally, block, parts, counted, n)
            increment(tally, <const uint32_t*>places, n)
        else:
            increment(tally, block, n)
        at += n
        if tally.pairs and (at == map.height * map.width or at % (PAIRED_BLOCKS * BLOCK) == 0):
            empty_pairs(tally)
    return True


cdef void add_tally(count_t* histogram, Tally tally, Py_ssize_t part, Py_ssize_t tables) noexcept nogil:
    cdef const uint32_t* source
    cdef Py_ssize_t table, bin
    for table in range(tables):
        source = tally.counts + table * tally.step + part * tally.bins
        for bin in range(tally.bins):
            histogram[bin] += source[bin]


def count(out, codes, parts, counted):
    """Add to out[image, part, code], of uint32 or doubles. False, with `out` unfinished, if a code is out of range.

    The last axes of `out` and `codes` are contiguous. `parts` and `counted` may be None; otherwise they have one
    image's shape, and the parts are in range.
    """
    cdef Rows sums = rows_of(out), maps = rows_of(codes)
    cdef Map map = Map(NULL, maps.height, maps.width, maps.stride, NULL, NULL)
    if out.dtype not in ("u4", "f8") or maps.count < sums.count:
        raise ValueError("counts are uint32 or doubles, and each image needs a map")
    if parts is not None:
        map.parts = <uint16_t*>items_of(parts, map.height * map.width, 2)
    if counted is not None:
        map.counted = <uint8_t*>items_of(counted, map.height * map.width, 1)
    cdef uint32_t size = sums.height * sums.width
    cdef Py_ssize_t image, part, tables = TABLES if size <= MAX_REPEATED_BINS else 1
    cdef Tally tally = Tally(NULL, size + 1 if tables > 1 else 0, sums.width, size, NULL)
    cdef bint valid = True
    cdef bint in_pairs = maps.itemsize == 1 and parts is None and MAX_COMPARED_BINS < size < 256
    in_pairs &= map.height * map.width >= MIN_PAIRED_PIXELS
    cdef Py_ssize_t block_bytes = 4 * (BLOCK + SPARE_ITEMS), pairs_bytes = 512 * (size + 1) if in_pairs else 0
    cdef void* memory = calloc(VECTOR_BYTES + block_bytes + pairs_bytes + 4 * tables * (size + 1), 1)
    if memory == NULL:
        raise MemoryError
    cdef char* block = <char*>aligned(memory)
    tally.counts = <uint32_t*>(block + block_bytes + pairs_bytes)
    if in_pairs:
        tally.pairs = <uint16_t*>(block + block_bytes)
    with nogil:
        for image in range(sums.count):
            memset(tally.counts, 0, tables * (size + 1) * sizeof(uint32_t))
            map.codes = row_at(maps, image, 0)
            if maps.itemsize == 1:
                valid = count_map(tally, map, <uint8_t*>block)
            elif maps.itemsize == 2:
                valid = count_map(tally, map, <uint16_t*>block)
            else:
                valid = count_map(tally, map, <uint32_t*>block)
            if not valid:
                break
            for part in range(sums.height):
                if sums.itemsize == 4:
                    add_tally(<uint32_t*>row_at(sums, image, part), tally, part, tables)
                else:
                    add_tally(<double*>row_at(sums, image, part), tally, part, tables)
    free(memory)
    return valid
