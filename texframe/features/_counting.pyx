"""Counts code maps into histograms, by part and under a mask."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused index_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused count_t:
    uint32_t
    double

cdef enum:
    # Neighbours often share a bin, and each increment would wait for the last; so they go to four copies in turn.
    COPIES = 4
    MAX_COPIED = 2048
    # Two codes below 16 make one byte, so two rows are counted at the price of one.
    PAIRED = 16


cdef inline code_t largest(const code_t* row, Py_ssize_t n) noexcept nogil:
    cdef code_t most = 0
    cdef Py_ssize_t i
    for i in range(n):
        most = max(most, row[i])
    return most


cdef inline void tally(uint32_t* table, Py_ssize_t step, const index_t* index, Py_ssize_t n) noexcept nogil:
    cdef uint32_t* second = table + step
    cdef uint32_t* third = second + step
    cdef uint32_t* fourth = third + step
    cdef Py_ssize_t i
    for i in range(0, n - 3, 4):
        table[index[i]] += 1
        second[index[i + 1]] += 1
        third[index[i + 2]] += 1
        fourth[index[i + 3]] += 1
    for i in range(n - n % 4, n):
        table[index[i]] += 1


cdef void tally_pairs(
    uint32_t* table, const code_t* codes, Py_ssize_t stride, Py_ssize_t height, Py_ssize_t width, int bins,
    uint8_t* both,
) noexcept nogil:
    cdef uint32_t pairs[COPIES * PAIRED * PAIRED]
    cdef const code_t* upper
    cdef Py_ssize_t y, x, half = height // 2
    cdef int a, b, copy
    memset(pairs, 0, sizeof(pairs))
    for y in range(half):
        upper = codes + y * stride
        for x in range(width):
            both[x] = <uint8_t>(upper[x] * PAIRED + upper[x + half * stride])
        tally(pairs, PAIRED * PAIRED, both, width)
    if height % 2:
        tally(table, 0, codes + (height - 1) * stride, width)
    for copy in range(COPIES):
        for a in range(bins):
            for b in range(bins):
                table[a] += pairs[(copy * PAIRED + a) * PAIRED + b]
                table[b] += pairs[(copy * PAIRED + a) * PAIRED + b]


def count(
    count_t[:, :, :] out, const code_t[:, :, :] codes, const uint16_t[:, ::1] parts, const uint8_t[:, ::1] counted
):
    """Add to out[image, part, code]. Returns False, with `out` unfinished, if a code is out of range.

    The last axes of `out` and `codes` are contiguous. `parts` and `counted` may be None; otherwise they have one
    image's shape, and the parts are in range.
    """
    cdef Py_ssize_t height = codes.shape[1], width = codes.shape[2]
    cdef Py_ssize_t stride = codes.strides[1] // <Py_ssize_t>sizeof(code_t)
    cdef uint32_t bins = out.shape[2], size = out.shape[1] * bins
    cdef Py_ssize_t image, y, x, part, copy, copies = COPIES if size <= MAX_COPIED else 1
    cdef Py_ssize_t step = size + 1 if copies > 1 else 0  # the extra bin takes the pixels that do not count
    cdef bint split = parts is not None, masked = counted is not None, valid = True
    cdef const code_t* first
    cdef const code_t* row
    cdef const uint16_t* row_parts
    cdef const uint8_t* row_counted
    cdef count_t* histogram
    cdef const uint32_t* source
    cdef uint32_t* index = <uint32_t*>malloc((width + copies * (size + 1)) * sizeof(uint32_t))
    if index == NULL:
        raise MemoryError
    cdef uint32_t* table = index + width
    with nogil:
        for image in range(out.shape[0]):
            first = &codes[image, 0, 0]
            # What lies between the rows is usually in range too, and one long scan is faster than many short ones.
            if not (width <= stride < 2 * width and largest(first, (height - 1) * stride + width) < bins):
                for y in range(height):
                    valid &= largest(first + y * stride, width) < bins
                if not valid:
                    break
            memset(table, 0, copies * (size + 1) * sizeof(uint32_t))
            if bins <= PAIRED and not split and not masked:
                tally_pairs(table, first, stride, height, width, bins, <uint8_t*>index)
            else:
                for y in range(height):
                    row = first + y * stride
                    if not split and not masked:
                        tally(table, step, row, width)
                        continue
                    if split:
                        row_parts = &parts[y, 0]
                        for x in range(width):
                            index[x] = row_parts[x] * bins + row[x]
                    else:
                        for x in range(width):
                            index[x] = row[x]
                    if masked:
                        row_counted = &counted[y, 0]
                        for x in range(width):
                            index[x] = index[x] if row_counted[x] else size
                    tally(table, step, index, width)
            for copy in range(copies):
                for part in range(out.shape[1]):
                    histogram, source = &out[image, part, 0], table + copy * step + part * bins
                    for x in range(bins):
                        histogram[x] += source[x]
    free(index)
    return valid


def shares(double[:, :] out, const count_t[:, :] counts, double histograms, bint root):
    """Each row over its total and over the number of histograms that share a weight; or the square roots of that."""
    cdef Py_ssize_t row, i, n = counts.shape[1]
    cdef const count_t* source
    cdef double* target
    cdef count_t total
    cdef double factor
    with nogil:
        for row in range(counts.shape[0]):
            source, target, total = &counts[row, 0], &out[row, 0], 0
            for i in range(n):
                total += source[i]
            factor = 1 / (histograms * max(total, 1))
            for i in range(n):
                target[i] = factor * <int32_t>source[i]  # signed integers convert faster, and no image has 2^31 pixels
            if root:
                for i in range(n):
                    target[i] = sqrt(target[i])
