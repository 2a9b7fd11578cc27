"""Genetic operators on a whole population: a matrix with one set of distinct features in each row."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np


cdef inline uint32_t below(uint64_t* state, uint32_t bound) noexcept nogil:
    """A random number below the bound, from Steele, Lea and Flood's SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return <uint32_t>((((z ^ (z >> 31)) >> 32) * bound) >> 32)


cdef inline void draw(int32_t* out, int wanted, int32_t* pool, int size, uint64_t* state) noexcept nogil:
    """Shuffle the pool only as far as it is needed."""
    cdef int drawn, pick
    for drawn in range(wanted):
        pick = drawn + below(state, size - drawn)
        out[drawn] = pool[pick]
        pool[pick], pool[drawn] = pool[drawn], out[drawn]


def random_sets(int count, int size, int features, uint64_t seed):
    cdef int32_t[:, ::1] sets = np.empty((count, size), np.int32)
    cdef int32_t[::1] pool = np.arange(features, dtype=np.int32)
    cdef int row
    with nogil:
        for row in range(count):
            draw(&sets[row, 0], size, &pool[0], features, &seed)
    return np.asarray(sets)


def children(const int32_t[:, ::1] sets, const int64_t[:, ::1] parents, int features, uint64_t seed):
    """Each child has the features that its parents share, and a random half of those that only one of them has.

    So a feature's expected frequency is unchanged by breeding, and only selection moves it.
    """
    cdef int size = sets.shape[1], child, common, single, i, side
    cdef int32_t[:, ::1] out = np.empty((parents.shape[0], size), np.int32)
    cdef int32_t[::1] pool = np.empty(2 * size + 1, np.int32)
    cdef uint8_t[::1] holders = np.zeros(features, np.uint8)
    cdef int32_t feature
    with nogil:
        for child in range(parents.shape[0]):
            common = single = 0
            for side in range(2):
                for i in range(size):
                    holders[sets[parents[child, side], i]] += 1
            for side in range(2):
                for i in range(size):
                    feature = pool[single] = sets[parents[child, side], i]
                    if side == 0:
                        out[child, common] = feature
                    common += holders[feature] == 2
                    single += holders[feature] == 1
                    holders[feature] = 0
            draw(&out[child, 0] + common, size - common, &pool[0], single, &seed)
    return np.asarray(out)


def indicators(const int32_t[:, ::1] sets, const int32_t[::1] column_of, int columns):
    cdef float[:, ::1] out = np.empty((sets.shape[0], columns), np.float32)
    cdef Py_ssize_t row, i
    with nogil:
        for row in range(sets.shape[0]):
            memset(&out[row, 0], 0, columns * sizeof(float))
            for i in range(sets.shape[1]):
                out[row, column_of[sets[row, i]]] = 1
    return np.asarray(out)


def pair_sums(const int32_t[:, ::1] sets, const float[:, ::1] redundancy):
    """Each set's summed redundancy, pair by pair: for sets too sparse to pay for a matrix product."""
    cdef double[::1] out = np.empty(sets.shape[0])
    cdef Py_ssize_t row, i, j
    cdef const float* line
    cdef double total
    with nogil:
        for row in range(sets.shape[0]):
            total = 0
            for i in range(sets.shape[1]):
                line = &redundancy[sets[row, i], 0]
                total += 0.5 * line[sets[row, i]]
                for j in range(i):
                    total += line[sets[row, j]]
            out[row] = 2 * total
    return np.asarray(out)


def refine(int32_t[::1] chosen, const double[::1] relevance, const float[:, ::1] redundancy):
    """Swap single features in and out until no swap raises Φ.

    With R the redundancy and worth[j] = N·relevance[j]/2 − Σ R[j, chosen] − R[j, j]/2, swapping i for j raises Φ by
    2/N² times worth[j] + R[i, j] − worth[i] − R[i, i]. No R[i, j] exceeds R[i, i], so most i need no search.
    """
    cdef Py_ssize_t size = chosen.shape[0], features = relevance.shape[0], slot, j, leaving, entering
    cdef double[::1] worths = np.empty(features), barreds = np.zeros(features)
    cdef double* worth = &worths[0]
    cdef double* barred = &barreds[0]
    cdef const float* out_row
    cdef const float* in_row
    cdef double bar, gain, best_outside = 1e300
    cdef bint improved = True
    with nogil:
        for j in range(features):
            worth[j] = 0.5 * (size * relevance[j] - redundancy[j, j])
        for slot in range(size):
            barred[chosen[slot]], in_row = -1e300, &redundancy[chosen[slot], 0]
            for j in range(features):
                worth[j] -= in_row[j]
        while improved:
            improved = False
            for slot in range(size):
                leaving, entering = chosen[slot], -1
                if worth[leaving] >= best_outside:
                    continue
                out_row = &redundancy[leaving, 0]
                bar, best_outside = worth[leaving] + out_row[leaving] + 1e-9, -1e300
                for j in range(features):
                    gain = worth[j] + barred[j]
                    best_outside = max(best_outside, gain)
                    if gain + out_row[j] > bar:
                        bar, entering = gain + out_row[j], j
                if entering >= 0:
                    chosen[slot], barred[entering], barred[leaving] = entering, -1e300, 0
                    in_row, improved, best_outside = &redundancy[entering, 0], True, 1e300
                    for j in range(features):
                        worth[j] += <double>out_row[j] - in_row[j]
