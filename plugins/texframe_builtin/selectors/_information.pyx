"""Mutual information between binned features, a block of columns against all earlier features at once."""

from libc.math cimport log
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

import numpy as np

cpdef enum:
    BINS = 15
    BLOCK = 64

cdef enum:
    MAX_CELLS = 960  # BINS × BLOCK


def fill_block(
    float[:, ::1] out, const uint8_t[:, ::1] binned, const int32_t[:, ::1] order, const int32_t[:, ::1] starts,
    const double[::1] entropy, int first,
):
    """Fill out[i, j] and out[j, i] with the mutual information, for each j of the block at `first` and every i ≤ j.

    binned[j] holds feature j's bins, numbered without gaps from the fullest. order[i] lists the samples by their bin
    of feature i, and bin a is order[i, starts[i, a]:starts[i, a + 1]].

    Each sample becomes a row of flags, one for every bin of every feature in the block. Summing the rows of the samples
    in one bin of feature i gives that bin's joint counts with the whole block, 32 to an instruction. The fullest bin
    is never summed: it is what the others leave.
    """
    cdef Py_ssize_t samples = binned.shape[1], s, stop, at
    cdef int last = min(first + BLOCK, binned.shape[0]), i, j, a, x, cells = 0, width
    cdef int cell_of[BLOCK + 1]
    for j in range(first, last):
        cell_of[j - first] = cells
        cells += binned[j, order[j, samples - 1]] + 1
    cell_of[last - first] = cells
    width = (cells + 31) // 32 * 32
    cdef uint8_t[:, ::1] flags = np.zeros((samples, width), np.uint8)
    cdef double[::1] n_log_n = np.zeros(samples + 1)
    cdef uint32_t totals[MAX_CELLS]
    cdef uint32_t left[MAX_CELLS]
    cdef uint32_t counts[MAX_CELLS]
    cdef uint8_t partial[MAX_CELLS]
    cdef double sums[MAX_CELLS]
    cdef double total, log_samples = log(<double>samples)
    cdef const double* table = &n_log_n[0]
    cdef const uint8_t* row
    cdef const uint8_t* next_row
    with nogil:
        for s in range(2, samples + 1):
            n_log_n[s] = s * log(<double>s)
        memset(totals, 0, sizeof(totals))
        for j in range(first, last):
            for s in range(samples):
                flags[s, cell_of[j - first] + binned[j, s]] = 1
                totals[cell_of[j - first] + binned[j, s]] += 1
        for i in range(last):
            memset(sums, 0, sizeof(sums))
            for x in range(width):
                left[x] = totals[x]
            for a in range(1, BINS):
                at = starts[i, a]
                if starts[i, a + 1] == at:
                    break
                memset(counts, 0, width * sizeof(uint32_t))
                while at < starts[i, a + 1]:
                    stop = min(at + 254, starts[i, a + 1])  # what a byte can count
                    memset(partial, 0, width)
                    for s in range(at, stop - 1, 2):
                        row, next_row = &flags[order[i, s], 0], &flags[order[i, s + 1], 0]
                        for x in range(width):
                            partial[x] += <uint8_t>(row[x] + next_row[x])
                    if (stop - at) % 2:
                        row = &flags[order[i, stop - 1], 0]
                        for x in range(width):
                            partial[x] += row[x]
                    for x in range(width):
                        counts[x] += partial[x]
                    at = stop
                for x in range(width):
                    left[x] -= counts[x]
                if starts[i, a + 1] - starts[i, a] > 1:  # counts of 0 and 1 add nothing
                    for x in range(cells):
                        sums[x] += table[counts[x]]
            for j in range(max(first, i), last):
                total = 0
                for x in range(cell_of[j - first], cell_of[j - first + 1]):
                    total += sums[x] + table[left[x]]
                out[i, j] = out[j, i] = <float>max(entropy[i] + entropy[j] - log_samples + total / samples, 0.0)
