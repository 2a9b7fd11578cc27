# Passes over single pixels that NumPy would make in several steps.

cdef enum:
    SUM_CHUNK = 16384  # what a lane gathers from so many pixels fits 32 bits


cdef void add_powers(
    int64_t* totals, const pixel_t* x, const uint8_t* counted, Py_ssize_t n, lane_t zero
) noexcept nogil:
    cdef Vector[lane_t] value, total = Vector[lane_t](zero), squares = total
    cdef Py_ssize_t i
    for i in Vector[lane_t].steps(n):
        value = Vector[lane_t].load(x + i) * Vector[lane_t].load(counted + i)
        total += value
        squares += value * value
    totals[0] += sum_of(total)
    totals[1] += sum_of(squares)


def power_sums(Frame frame, image, counted, totals):
    """Add each image's counted pixels to totals[image, 0], and their squares to totals[image, 1]."""
    cdef Py_ssize_t itemsize = pixel_size(image)
    cdef const void* x = pixels_of(image, frame, itemsize)
    cdef const uint8_t* counts = counted_of(counted, frame)
    cdef int64_t* sums = <int64_t*>items_of(totals, 2 * frame.count, 8)
    cdef Chunk chunk = BEFORE_FIRST
    with nogil:
        while advance(&chunk, frame, SUM_CHUNK):
            if itemsize == 1:
                add_powers[uint8_t, int32_t](
                    sums + 2 * chunk.image, <uint8_t*>x + chunk.at, counts + chunk.within, chunk.n, 0
                )
            else:
                add_powers[uint16_t, double](
                    sums + 2 * chunk.image, <uint16_t*>x + chunk.at, counts + chunk.within, chunk.n, 0
                )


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


def levels_above(Frame frame, values, edges, out):
    """How many of its image's edges each value exceeds."""
    cdef const double* x = <double*>results_of(values, frame, 8)
    cdef uint8_t* levels = <uint8_t*>results_of(out, frame, 1)
    cdef Chunk chunk = BEFORE_FIRST
    cdef Py_ssize_t n_edges = edges.shape[1]
    cdef const double* all_edges = <double*>items_of(edges, frame.count * n_edges, 8)
    cdef Doubles value, exceeded
    cdef Py_ssize_t i, edge
    with nogil:
        while advance(&chunk, frame, frame.step):
            for i in Doubles.steps(chunk.n):
                value, exceeded = Doubles.load(x + chunk.at + i), Doubles(0)
                for edge in range(chunk.image * n_edges, (chunk.image + 1) * n_edges):
                    exceeded = add_where(value > all_edges[edge], exceeded, Doubles(1))
                exceeded.store(levels + chunk.at + i)
