# What the kernels share: the layout of signatures and candidates, and a matrix product.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum:
    SIDE = 64  # of the thumbnail; a multiple of 16
    AREA = SIDE * SIDE
    MOST_VIEWS = 192  # two for each landmark
    SUBPIXELS = 4  # landmarks are placed to a quarter of a pixel
    KEY_BITS = 24  # the lowest bits of a code, from which hash keys are cut
    WEAK_BITS = 9

# An orientation is three bits: mirror x, mirror y, and then swap the axes.
cdef enum:
    MIRROR_X = 1
    MIRROR_Y = 2
    SWAP = 4

# A landmark's surroundings, seen in one orientation.
cdef packed struct View:
    uint64_t code
    uint8_t x
    uint8_t y
    uint8_t orientation
    uint8_t weakest[WEAK_BITS]  # the key bits that noise would flip first

cdef packed struct Signature:
    int8_t detail[AREA]
    int32_t view_count
    View views[MOST_VIEWS]

# A proposed copy: once the other image is in this orientation, its point (other_x, other_y) shows the image's (x, y).
cdef struct Candidate:
    int32_t image
    int32_t other
    int32_t orientation
    int32_t x
    int32_t y
    int32_t other_x
    int32_t other_y


cdef inline int mirrors_of(int orientation, bint swapped) noexcept nogil:
    """An orientation's two mirror bits, which change places if the axes do."""
    return (orientation & MIRROR_X) << 1 | (orientation & MIRROR_Y) >> 1 if swapped else orientation & ~SWAP


cdef inline void multiply(
    float* out, const float* left, const float* right, int rows, int inner, int columns, int right_stride
) noexcept nogil:
    """out = left @ right, where ``inner`` is a multiple of 8. Every build adds in the same order."""
    cdef float line[SIDE]
    cdef const float* a
    cdef const float* b
    cdef Py_ssize_t row, eighth, column, step = right_stride
    for row in range(rows):
        for column in range(columns):
            line[column] = 0
        for eighth in range(inner // 8):
            a = left + row * inner + 8 * eighth
            for column in range(columns):
                b = right + 8 * eighth * step + column
                line[column] += (
                    (a[0] * b[0] + a[1] * b[step]) + (a[2] * b[2 * step] + a[3] * b[3 * step])
                ) + ((a[4] * b[4 * step] + a[5] * b[5 * step]) + (a[6] * b[6 * step] + a[7] * b[7 * step]))
        for column in range(columns):
            out[row * columns + column] = line[column]
