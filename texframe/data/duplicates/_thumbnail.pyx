"""Resamples an image to the thumbnail's size, one block of it at a time."""

from libc.math cimport fabs
from libc.stdlib cimport free, malloc
from libc.string cimport memset

include "_layout.pxi"

THUMBNAIL_SIDE = SIDE

ctypedef fused Pixel:
    uint8_t
    uint16_t
    float
    double


# The filter for one line of the thumbnail, and the lines first..last of a block that it covers.
cdef struct Triangle:
    double centre
    double reach
    double total
    Py_ssize_t first
    Py_ssize_t last


cdef inline Triangle triangle(int cell, Py_ssize_t start, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    """For a block of ``count`` lines at ``start``, of ``length`` in all.

    It reaches the next line of the thumbnail or of the image, whichever is further.
    """
    cdef double step = length / <double> SIDE
    cdef double centre = (cell + 0.5) * step - 0.5, reach = max(step, 1.0)
    cdef Py_ssize_t first = max(<Py_ssize_t> (centre - reach + 1), 0), middle = <Py_ssize_t> (centre + 1)
    cdef Py_ssize_t last = min(<Py_ssize_t> (centre + reach), length - 1)
    # On each side the weights are an arithmetic series.
    cdef double rising = (middle - first) * (reach - centre + 0.5 * (first + middle - 1))
    cdef double falling = (last - middle + 1) * (reach + centre - 0.5 * (middle + last))
    return Triangle(centre - start, reach, rising + falling, max(first - start, 0), min(last - start, count - 1))


cdef inline void add_lines(double* out, const Pixel* lines, Py_ssize_t width, Triangle filter) noexcept nogil:
    """Add the filter's weighted sum of lines, four at a time. Past the last line, it repeats with no weight."""
    cdef double weights[4]
    cdef Py_ssize_t offsets[4]
    cdef Py_ssize_t line = filter.first, x
    cdef int tap
    while line <= filter.last:
        for tap in range(4):
            weights[tap] = (line <= filter.last) * (filter.reach - fabs(line - filter.centre)) / filter.total
            offsets[tap] = min(line, filter.last) * width
            line += 1
        for x in range(width):
            out[x] += (weights[0] * lines[offsets[0] + x] + weights[1] * lines[offsets[1] + x]) + (
                weights[2] * lines[offsets[2] + x] + weights[3] * lines[offsets[3] + x]
            )


cdef add_pixels(
    double* thumbnail, const Pixel[:, ::1] block, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, Py_ssize_t width
):
    cdef Py_ssize_t rows = block.shape[0], columns = block.shape[1], x
    # Only these rows of the thumbnail can be reached from the block.
    cdef int spare = 2 + SIDE // height
    cdef int first = max(top * SIDE // height - spare, 0), y, cell
    cdef int count = min((top + rows) * SIDE // height + spare, <int> SIDE) - first
    cdef double* row = <double*> malloc((count + 1) * columns * sizeof(double))
    if row == NULL:
        raise MemoryError
    cdef double* transposed = row + columns
    with nogil:
        for y in range(count):
            memset(row, 0, columns * sizeof(double))
            add_lines(row, &block[0, 0], columns, triangle(first + y, top, rows, height))
            for x in range(columns):
                transposed[x * count + y] = row[x]
        for cell in range(SIDE):
            add_lines[double](thumbnail + cell * SIDE + first, transposed, count, triangle(cell, left, columns, width))
        free(row)


def add_block(double[:, ::1] thumbnail, block, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, Py_ssize_t width):
    """Add the share of a block at (top, left) of the image. The thumbnail is indexed [x, y].

    The block is uint8, uint16, float32 or float64.
    """
    if block.itemsize == 1:
        add_pixels[uint8_t](&thumbnail[0, 0], block, top, left, height, width)
    elif block.itemsize == 2:
        add_pixels[uint16_t](&thumbnail[0, 0], block, top, left, height, width)
    elif block.itemsize == 4:
        add_pixels[float](&thumbnail[0, 0], block, top, left, height, width)
    else:
        add_pixels[double](&thumbnail[0, 0], block, top, left, height, width)
