"""Turns counts into shares of their histogram."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t

from texframe.runtime.arrays cimport Rows, row_at, rows_of

ctypedef fused count_t:
    uint32_t
    double


cdef void share_out(double* out, const count_t* counts, Py_ssize_t n, double histograms, bint root) noexcept nogil:
    cdef count_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += counts[i]
    cdef double factor = 1 / (histograms * max(total, 1))
    for i in range(n):
        out[i] = factor * <int32_t>counts[i]  # signed integers convert faster, and no image has 2^31 pixels
    if root:
        for i in range(n):
            out[i] = sqrt(out[i])


def shares(out, counts, double histograms, bint root):
    """Each row over its total and over the number of histograms that share a weight; or the square roots of that."""
    cdef Rows target = rows_of(out), source = rows_of(counts)
    cdef double* row
    cdef Py_ssize_t y
    if out.dtype != "f8" or counts.dtype not in ("u4", "f8") or out.shape != counts.shape:
        raise ValueError("shares are doubles, of the shape of the counts, which are uint32 or doubles")
    with nogil:
        for y in range(source.height):
            row = <double*>row_at(target, 0, y)
            if source.itemsize == 4:
                share_out(row, <const uint32_t*>row_at(source, 0, y), source.width, histograms, root)
            else:
                share_out(row, <const double*>row_at(source, 0, y), source.width, histograms, root)
