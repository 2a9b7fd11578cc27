# Passes over single pixels that NumPy would make without wide vectors, or in several steps.

cdef enum:
    SUM_CHUNK = 8192  # eight 16-bit values for each of so many pixels add up within 32 bits


cdef int64_t sum_counted(const pixel_t* x, const uint8_t* counted, Py_ssize_t n) noexcept nogil:
    cdef Vector[uint32_t] total = Vector[uint32_t](0)
    cdef Py_ssize_t i
    for i in Vector[pixel_t].steps(n):
        total += partial_sums(Vector[pixel_t].load(x + i) & (Vector[pixel_t](0) - Vector[pixel_t].load(counted + i)))
    return sum_of(total)


cdef int64_t sum_squares(const pixel_t* x, const uint8_t* counted, Py_ssize_t n) noexcept nogil:
    cdef Doubles value, total = Doubles(0)
    cdef Py_ssize_t i
    for i in Doubles.steps(n):
        value = Doubles.load(x + i)
        total += value * value * Doubles.load(counted + i)
    return sum_of(total)


cdef void add_powers(
    int64_t* totals, const pixel_t* x, const uint8_t* counted, Frame frame, bint squares
) noexcept nogil:
    cdef Chunk chunk = BEFORE_FIRST
    while advance(&chunk, frame, SUM_CHUNK):
        totals[2 * chunk.image] += sum_counted(x + chunk.at, counted + chunk.within, chunk.n)
        if squares:
            totals[2 * chunk.image + 1] += sum_squares(x + chunk.at, counted + chunk.within, chunk.n)


def power_sums(Frame frame, image, counted, bint squares, totals):
    """Add each image's counted pixels to totals[image, 0], and perhaps their squares to totals[image, 1]."""
    cdef Py_ssize_t itemsize = pixel_size(image)
    cdef const void* x = pixels_of(image, frame, itemsize)
    cdef const uint8_t* counts = counted_of(counted, frame)
    cdef int64_t* sums = <int64_t*>items_of(totals, 2 * frame.count, 8)
    with nogil:
        if itemsize == 1:
            add_powers[uint8_t](sums, <uint8_t*>x, counts, frame, squares)
        else:
            add_powers[uint16_t](sums, <uint16_t*>x, counts, frame, squares)


def nearest_levels(out, pixels, Py_ssize_t n, double scale, double precision):
    """Round to multiples of 1 / scale. Returns whether all were that to within the precision, and 16-bit at most.

    The pixels are in single precision, with zeros after the first n.
    """
    cdef double* levels = <double*>items_of(out, n + SPARE_ITEMS, 8)
    cdef const float* x = <float*>items_of(pixels, n + SPARE_ITEMS, 4)
    cdef Doubles level, whole, misfit, misfits = Doubles(0), one = Doubles(1)
    cdef Py_ssize_t i
    with nogil:
        for i in Doubles.steps(n):
            level = Doubles.load(x + i) * scale
            whole = rounded(level)
            misfit = where(absolute(level - whole) <= absolute(whole) * precision, Doubles(0), one)
            misfits += where(absolute(whole) <= 65535.0, misfit, one)
            (whole / scale).store(levels + i)
    return sum_of(misfits) == 0


def sorted_bytes(pixels):
    """A few pixels of a plane of uint8 with any strides, by counting."""
    cdef Py_ssize_t counts[256]
    cdef Py_ssize_t y, x, level
    cdef Py_buffer view
    if pixels.ndim != 2 or pixels.dtype.char != "B":
        raise ValueError("the kernel sorts a plane of bytes")
    result = bytearray(pixels.size)
    cdef char* out = result
    memset(counts, 0, sizeof(counts))
    PyObject_GetBuffer(pixels, &view, PyBUF_STRIDES)
    for y in range(view.shape[0]):
        for x in range(view.shape[1]):
            counts[(<uint8_t*>view.buf)[y * view.strides[0] + x * view.strides[1]]] += 1
    PyBuffer_Release(&view)
    for level in range(256):
        out = <char*>memset(out, level, counts[level]) + counts[level]
    return result
