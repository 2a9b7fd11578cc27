"""The operators' inner loops, written so that compilers vectorise them.

Images arrive flattened. A `Frame` runs from the first coded pixel to the last, straight through the margins between
rows and images, so no row end interrupts a vector loop; what is computed in the margins is never looked at.
"""

cimport cython
from libc.math cimport ceil, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport abs, free, malloc
from libc.string cimport memchr, memcpy, memset

cdef extern from *:
    # Promises that a pointer overlaps no other, which spares the compiler's run-time checks.
    ctypedef double* doubles_out "double* __restrict"
    ctypedef int16_t* shorts_out "int16_t* __restrict"

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


cdef struct Frame:
    Py_ssize_t width
    Py_ssize_t step  # from one image of a stack to the next
    Py_ssize_t start
    Py_ssize_t length


cdef inline Py_ssize_t chunk_at(Frame frame, Py_ssize_t at, Py_ssize_t most) noexcept nogil:
    """The length of a chunk that stays within one image."""
    return min(most, frame.length - at, frame.step - at % frame.step)


include "_sampling.pxi"
include "_pixels.pxi"
include "_comparisons.pxi"
include "_eight_bit.pxi"
include "_mappings.pxi"
include "_median.pxi"
