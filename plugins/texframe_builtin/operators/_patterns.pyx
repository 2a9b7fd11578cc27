# distutils: language = c++
"""The operators' inner loops. They take flat arrays that have SPARE items after their end."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport ceil, floor
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from texframe.runtime.arrays cimport SPARE_ITEMS, items_of
from texframe.runtime.vectors cimport *

SPARE = SPARE_ITEMS

ctypedef Vector[double] Doubles

ctypedef fused pixel_t:
    uint8_t
    uint16_t

# What sums of pixels are worked out in. Either holds whole numbers exactly: doubles do up to 2^53.
ctypedef fused lane_t:
    int32_t
    double

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

include "_frame.pxi"
include "_pixels.pxi"
include "_mappings.pxi"
include "_sampling.pxi"
include "_widening.pxi"
include "_comparisons.pxi"
include "_whole_sampling.pxi"
include "_whole_centre.pxi"
include "_whole_radial.pxi"
include "_sign_codes.pxi"
include "_median.pxi"
