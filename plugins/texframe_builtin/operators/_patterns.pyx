"""The operators' inner loops, written so that compilers vectorise them.

Images arrive flattened. A `Frame` runs from the first coded pixel to the last, straight through the margins between
rows, so no row end interrupts a vector loop; what is computed in the margins is never looked at.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cdef extern from *:
    # Promises that a pointer overlaps no other, which spares the compiler's run-time checks.
    ctypedef double* doubles_out "double* __restrict"

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

include "_sampling.pxi"
include "_comparisons.pxi"
include "_eight_bit.pxi"
include "_mappings.pxi"
include "_median.pxi"
