"""Resamples an image to the thumbnail's size, one block of it at a time."""

from libc.math cimport fabs
from libc.stdlib cimport free, malloc

include "_layout.pxi"

THUMBNAIL_SIDE = SIDE

ctypedef fused Pixel:
    uint8_t
    double


cdef void resample_line(
    double* out, const Pixel* lines, Py_ssize_t width, Py_ssize_t start, Py_ssize_t count, Py_ssize_t length, int cell
) noexcept nogil:
    """The part of thumbnail line ``cell`` that comes from ``count`` lines at ``start``, of ``length`` in all.

    The filter is a triangle that reaches the next line of the thumbnail or of the image, whichever is further.
    """
    cdef double step = length / <double> SIDE
    cdef double centre = (cell + 0.5) * step - 0.5, reach = max(step, 1.0), weight
    cdef Py_ssize_t first = max(<Py_ssize_t> (centre - reach + 1), 0), middle = <Py_ssize_t> (centre + 1)
    cdef Py_ssize_t last = min(<Py_ssize_t> (centre + reach), length - 1), line, x
    cdef double total = ramp_sum(centre, reach, first, middle - 1, -1) + ramp_sum(centre, reach, middle, last, 1)
    for x in range(width):
        out[x] = 0
    for line in range(max(first, start), min(last + 1, start + count)):
        weight = (reach - fabs(line - centre)) / total
        for x in range(width):
            out[x] += weight * lines[(line - start) * width + x]


cdef inline double ramp_sum(double centre, double reach, Py_ssize_t first, Py_ssize_t last, int side) noexcept nogil:
    """The total weight of the lines first..last, which lie on one side of the triangle."""
    return (last - first + 1) * (reach - side * (0.5 * (first + last) - centre))


cdef add_pixels(
    double* thumbnail, const Pixel[:, ::1] block, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, Py_ssize_t width
):
    cdef Py_ssize_t rows = block.shape[0], columns = block.shape[1], x
    cdef int cell, y
    cdef double line[SIDE]
    cdef double* row = <double*> malloc((SIDE + 1) * columns * sizeof(double))
    if row == NULL:
        raise MemoryError
    cdef double* transposed = row + columns
    with nogil:
        for y in range(SIDE):
            resample_line(row, &block[0, 0], columns, top, rows, height, y)
            for x in range(columns):
                transposed[x * SIDE + y] = row[x]
        for cell in range(SIDE):
            resample_line[double](line, transposed, SIDE, left, columns, width, cell)
            for y in range(SIDE):
                thumbnail[cell * SIDE + y] += line[y]
        free(row)


def add_block(double[:, ::1] thumbnail, block, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, Py_ssize_t width):
    """Add the share of a uint8 or float64 block at (top, left) of the image. The thumbnail is indexed [x, y]."""
    if block.itemsize == 1:
        add_pixels[uint8_t](&thumbnail[0, 0], block, top, left, height, width)
    else:
        add_pixels[double](&thumbnail[0, 0], block, top, left, height, width)
