# How the kernels walk through a flattened stack of images.
#
# They run from an image's first coded pixel to its last, straight through the margins between its rows, so that no
# row's end interrupts a vector. What they compute in the margins, or in the lanes past a chunk's end, is either
# overwritten or never looked at.

cdef struct Frame:
    Py_ssize_t width
    Py_ssize_t step  # from one image to the next
    Py_ssize_t start  # the first coded pixel
    Py_ssize_t count


cdef struct Chunk:
    Py_ssize_t image
    Py_ssize_t within  # from the image's first coded pixel
    Py_ssize_t at  # from the stack's
    Py_ssize_t n


cdef Chunk BEFORE_FIRST = Chunk(0, 0, 0, 0)


cdef inline bint advance(Chunk* chunk, Frame frame, Py_ssize_t most) noexcept nogil:
    """Move to the next pixels of one image. False after the last."""
    cdef Py_ssize_t span = frame.step - 2 * frame.start
    chunk.within += chunk.n
    if chunk.within == span:
        chunk.image, chunk.within = chunk.image + 1, 0
    chunk.at, chunk.n = chunk.image * frame.step + chunk.within, min(most, span - chunk.within)
    return chunk.image < frame.count


cdef inline const void* pixels_of(plane, Frame frame, Py_ssize_t itemsize) except NULL:
    """The first coded pixel of an array that holds whole images."""
    return <char*>items_of(plane, frame.count * frame.step + SPARE_ITEMS, itemsize) + frame.start * itemsize


cdef inline void* results_of(array, Frame frame, Py_ssize_t itemsize) except NULL:
    """An array that runs from the stack's first coded pixel to its last."""
    return items_of(array, frame.count * frame.step - 2 * frame.start + SPARE_ITEMS, itemsize)


cdef inline const uint8_t* counted_of(array, Frame frame) except NULL:
    """The same for one image, which stands for all: 1 where a pixel counts, and 0 elsewhere and after the end."""
    return <uint8_t*>items_of(array, frame.step - 2 * frame.start + SPARE_ITEMS, 1)


cdef inline Py_ssize_t pixel_size(plane) except -1:
    """For the kernels that take bytes or shorts."""
    return 1 if plane.itemsize == 1 else 2


cdef inline Py_ssize_t pattern_size(int points) noexcept nogil:
    return 1 if points <= 8 else 2 if points <= 16 else 4
