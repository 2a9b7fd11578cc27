# distutils: language = c++
"""Counts code maps into histograms, by part and under a mask.

A processor makes about one increment a cycle, so small tables are filled in ways that need fewer: by comparing
vectors with each bin, or by counting two codes at once, of neighbouring pixels or of two images.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from texframe.runtime.arrays cimport SPARE_ITEMS, Rows, items_of, row_at, rows_of
from texframe.runtime.vectors cimport *

SPARE = SPARE_ITEMS

ctypedef Vector[uint8_t] Bytes
ctypedef Vector[uint16_t] Shorts
ctypedef Vector[int32_t] Ints
ctypedef Vector[uint32_t] Sums

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused count_t:
    uint32_t
    double

cdef enum:
    # A map is counted in blocks, each copied to where whole vectors can be read. They are short, so that the memory
    # for a later one can arrive while this one is counted.
    BLOCK = 1024
    BYTES_AHEAD = 4096
    # Neighbours often share a bin, and each increment would wait for the last; so they go to four tables in turn.
    TABLES = 4
    MAX_REPEATED_BINS = 2048
    # With so few bins, comparing whole vectors with each bin is quicker than incrementing.
    MAX_COMPARED_BINS = VECTOR_BYTES // 2 + 2
    # Two neighbouring bytes can be counted at once, as one 16-bit number, in a table of 16-bit counts.
    PAIRED_BLOCKS = 65535 // (BLOCK // 2)


cdef struct Map:
    const char* codes
    Py_ssize_t height
    Py_ssize_t width
    Py_ssize_t stride  # in bytes
    uint32_t bins
    const char* partner  # or NULL: a second map, whose codes become the lower digit of the first's
    const uint16_t* parts  # or NULL
    const uint8_t* counted  # or NULL


cdef struct Position:
    Py_ssize_t y
    Py_ssize_t x


cdef struct Tally:
    uint32_t* counts
    Py_ssize_t tables  # TABLES, `step` apart; or one, with a step of 0
    Py_ssize_t step
    uint32_t bins
    uint32_t size  # of a table, which is followed by one more bin for the pixels that do not count
    # Counts on their way to the table, which they reach by the end of a map. At most one of the two is not NULL.
    uint32_t* hits  # a vector of partial sums for each bin
    uint16_t* pairs  # a row of 256 for each bin


cdef inline void copy_row(char* target, const char* source, Py_ssize_t n) noexcept nogil:
    """The last vector overlaps the one before it, since a map has no spare items."""
    cdef Py_ssize_t i
    if n < VECTOR_BYTES:
        memcpy(target, source, n)
        return
    for i in Bytes.steps(n):
        prefetch(source, i + BYTES_AHEAD)
        Bytes.load(<uint8_t*>source + min(i, n - VECTOR_BYTES)).store(<uint8_t*>target + min(i, n - VECTOR_BYTES))


cdef inline code_t largest(const code_t* block, Py_ssize_t n) noexcept nogil:
    cdef Vector[code_t] most = Vector[code_t](0)
    cdef Py_ssize_t i
    for i in Vector[code_t].steps(n):
        most = maximum(most, Vector[code_t].load(block + i))
    return largest_of(most)


cdef inline bint gather(code_t* block, const char* codes, Map map, Position* at, Py_ssize_t n) noexcept nogil:
    """Copy the next n codes, row after row, and fill up the last vector with zeros. False if one is out of range."""
    cdef Py_ssize_t piece, filled = 0
    Vector[code_t](0).store(block + n)
    while filled < n:
        piece = min(n - filled, map.width - at.x)
        copy_row(<char*>(block + filled), codes + at.y * map.stride + at.x * sizeof(code_t), piece * sizeof(code_t))
        filled, at.x = filled + piece, at.x + piece
        if at.x == map.width:
            at.y, at.x = at.y + 1, 0
    return largest(block, n) < map.bins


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


cdef inline void compare_with_bins(Tally tally, uint8_t* block, Py_ssize_t n) noexcept nogil:
    """Five bins at a time, so riu2's ten take two rounds."""
    cdef Bytes codes, one = Bytes(1)
    cdef Bytes hits[5]
    cdef uint32_t* sums
    cdef Py_ssize_t i, bin, which
    Bytes(255).store(block + n)
    for bin in range(0, tally.size, 5):
        for which in range(5):
            hits[which] = Bytes(0)
        for i in Bytes.steps(n):
            codes = Bytes.load(block + i)
            for which in range(5):
                hits[which] = add_where(codes == Bytes(bin + which), hits[which], one)
        for which in range(5):
            sums = tally.hits + (bin + which) * Sums.size()
            (Sums.load(sums) + partial_sums(hits[which])).store(sums)


cdef void empty_hits(Tally tally) noexcept nogil:
    cdef Py_ssize_t bin
    for bin in range(tally.size):
        tally.counts[bin] += sum_of(Sums.load(tally.hits + bin * Sums.size()))
        Sums(0).store(tally.hits + bin * Sums.size())


cdef inline void count_bytes(
    Tally tally, uint8_t* block, const uint16_t* parts, const uint8_t* counted, Py_ssize_t n
) noexcept nogil:
    """For a table so small that its places fit a byte too."""
    cdef Py_ssize_t i
    if parts:
        for i in Shorts.steps(n):
            (Shorts.load(block + i) + Shorts.load(parts + i) * Shorts(tally.bins)).store(block + i)
    if counted:
        for i in Bytes.steps(n):
            where(Bytes.load(counted + i) == Bytes(0), Bytes(tally.size), Bytes.load(block + i)).store(block + i)
    if tally.hits:
        compare_with_bins(tally, block, n)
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


cdef inline const code_t* with_spare(code_t* room, const code_t* items, Py_ssize_t left) noexcept nogil:
    """The last so many items of an array, or a copy of them if a block's last vector could run past their end."""
    if left >= BLOCK + SPARE_ITEMS:
        return items
    return <code_t*>memcpy(room, items, left * sizeof(code_t))


cdef bint count_map(Tally tally, Map map, code_t* block) noexcept nogil:
    cdef int32_t places[BLOCK]
    cdef uint16_t parts_room[BLOCK + SPARE_ITEMS]
    cdef uint8_t counted_room[BLOCK + SPARE_ITEMS]
    cdef const uint16_t* parts = NULL
    cdef const uint8_t* counted = NULL
    cdef code_t* second = block + BLOCK + SPARE_ITEMS
    cdef Vector[code_t] upper
    cdef Position position = Position(0, 0), partners_position = position
    cdef Py_ssize_t i, at = 0, n, pixels = map.height * map.width
    while at < pixels:
        n = min(BLOCK, pixels - at)
        if not gather(block, map.codes, map, &position, n):
            return False
        if map.partner:
            if not gather(second, map.partner, map, &partners_position, n):
                return False
            for i in Vector[code_t].steps(n):
                upper = times(Vector[code_t].load(block + i), <code_t>map.bins)
                (upper + Vector[code_t].load(second + i)).store(block + i)
        if map.parts:
            parts = with_spare(&parts_room[0], map.parts + at, pixels - at)
        if map.counted:
            counted = with_spare(&counted_room[0], map.counted + at, pixels - at)
        if sizeof(code_t) == 1 and tally.size < 256:
            count_bytes(tally, <uint8_t*>block, parts, counted, n)
        elif parts or counted:
            find_places(places, tally, block, parts, counted, n)
            increment(tally, <const uint32_t*>places, n)
        else:
            increment(tally, block, n)
        at += n
        if tally.pairs and (at == pixels or at % (PAIRED_BLOCKS * BLOCK) == 0):
            empty_pairs(tally)
    if tally.hits:
        empty_hits(tally)
    return True


cdef void add_part(count_t* histogram, count_t* partners, Tally tally, Map map, Py_ssize_t part) noexcept nogil:
    cdef const uint32_t* source
    cdef uint32_t found
    cdef Py_ssize_t table, bin, lower
    for table in range(tally.tables):
        source = tally.counts + table * tally.step + part * tally.bins
        if not map.partner:
            for bin in range(map.bins):
                histogram[bin] += source[bin]
            continue
        for bin in range(map.bins):
            found = 0
            for lower in range(map.bins):
                found += source[bin * map.bins + lower]
                partners[lower] += source[bin * map.bins + lower]
            histogram[bin] += found


cdef bint count_images(Rows sums, Rows maps, Map map, Py_ssize_t first, Py_ssize_t end, bint by_twos) except -1:
    cdef uint32_t bins = map.bins * map.bins if by_twos else map.bins, size = sums.height * bins
    cdef Tally tally = Tally(NULL, 1, 0, bins, size, NULL, NULL)
    if size <= MAX_REPEATED_BINS:
        tally.tables, tally.step = TABLES, size + 1
    cdef bint by_comparing = maps.itemsize == 1 and size <= MAX_COMPARED_BINS
    # Emptying the table of pairs is repaid if the map has a pixel for each entry.
    cdef bint in_pairs = maps.itemsize == 1 and size < 256 and map.height * map.width >= size * size
    # A large table costs more to clear and to add than to fill.
    cdef bint is_alike = sums.itemsize == 4 and (sums.height == 1 or sums.stride == 4 * sums.width)
    cdef bint in_place = tally.tables == 1 and is_alike and not map.counted and not by_twos
    cdef Py_ssize_t block_bytes = 4 * (BLOCK + SPARE_ITEMS)
    cdef Py_ssize_t table_bytes = 0 if in_place else 4 * tally.tables * (<Py_ssize_t>size + 1)
    cdef Py_ssize_t extra_bytes = VECTOR_BYTES * (size + 5) if by_comparing else 512 * (size + 1) if in_pairs else 0
    cdef void* memory = calloc(VECTOR_BYTES + block_bytes + extra_bytes + table_bytes, 1)
    if memory == NULL:
        raise MemoryError
    cdef char* block = <char*>aligned(memory)
    tally.counts = <uint32_t*>(block + block_bytes + extra_bytes)
    if by_comparing:
        tally.hits = <uint32_t*>(block + block_bytes)
    elif in_pairs:
        tally.pairs = <uint16_t*>(block + block_bytes)
    cdef Py_ssize_t part, image = first
    cdef char* own
    cdef char* partners
    cdef bint valid = True
    with nogil:
        while valid and image < end:
            if in_place:
                tally.counts = <uint32_t*>row_at(sums, image, 0)
            elif image > first:
                memset(tally.counts, 0, table_bytes)
            map.codes, map.partner = row_at(maps, image, 0), (row_at(maps, image + 1, 0) if by_twos else NULL)
            if maps.itemsize == 1:
                valid = count_map(tally, map, <uint8_t*>block)
            elif maps.itemsize == 2:
                valid = count_map(tally, map, <uint16_t*>block)
            else:
                valid = count_map(tally, map, <uint32_t*>block)
            for part in range(0 if in_place else sums.height):
                own, partners = row_at(sums, image, part), row_at(sums, image + by_twos, part)
                if sums.itemsize == 4:
                    add_part(<uint32_t*>own, <uint32_t*>partners, tally, map, part)
                else:
                    add_part(<double*>own, <double*>partners, tally, map, part)
            image += 1 + by_twos
    free(memory)
    return valid


def count(out, codes, parts, counted):
    """Add to out[image, part, code], of uint32 or doubles. False, with `out` unfinished, if a code is out of range.

    The last axes of `out` and `codes` are contiguous. `parts` and `counted` may be None; otherwise they have one
    image's shape, and the parts are in range.
    """
    cdef Rows sums = rows_of(out), maps = rows_of(codes)
    cdef Map map = Map(NULL, maps.height, maps.width, maps.stride, sums.width, NULL, NULL, NULL)
    cdef Py_ssize_t pixels = map.height * map.width, size = sums.height * sums.width, in_twos = 0
    if out.dtype not in ("u4", "f8") or maps.count < sums.count:
        raise ValueError("counts are uint32 or doubles, and each image needs a map")
    if parts is not None:
        map.parts = <uint16_t*>items_of(parts, pixels, 2)
    if counted is not None:
        map.counted = <uint8_t*>items_of(counted, pixels, 1)
    # Images share their parts. So where two codes fit a byte, one increment counts a pixel of each of two images.
    if maps.itemsize == 1 and map.bins <= 16 and size > MAX_COMPARED_BINS and pixels >= 8 * size * map.bins:
        in_twos = sums.count // 2 * 2
    if in_twos and not count_images(sums, maps, map, 0, in_twos, True):
        return False
    return in_twos == sums.count or count_images(sums, maps, map, in_twos, sums.count, False)
