"""Comparisons of histograms that no matrix product can express."""

from libc.math cimport fabs
from libc.string cimport memset


def chi_square_or_overlap(double[:, ::1] out, const double[:, ::1] rows, const double[:, ::1] columns, bint overlap):
    """out[i, j] = Σ (a − b)² / (|a| + |b|), or Σ min(a, b), with a = rows[i] and b = columns[:, j]."""
    cdef Py_ssize_t i, feature, j, n = columns.shape[1]
    cdef double a
    cdef double* total
    cdef const double* b
    with nogil:
        for i in range(rows.shape[0]):
            total = &out[i, 0]
            memset(total, 0, n * sizeof(double))
            for feature in range(rows.shape[1]):
                a, b = rows[i, feature], &columns[feature, 0]
                if overlap:
                    for j in range(n):
                        total[j] += min(a, b[j])
                elif a == 0:
                    for j in range(n):
                        total[j] += fabs(b[j])
                else:
                    for j in range(n):
                        total[j] += (a - b[j]) * (a - b[j]) / (fabs(a) + fabs(b[j]))
