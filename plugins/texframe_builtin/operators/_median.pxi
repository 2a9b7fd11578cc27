# Median filters: by the networks of `median_networks.py` where there is one, and otherwise by counting.

cdef extern from "median_networks.h" nogil:
    enum: MEDIAN_HISTORY
    void median_step_3(...)
    void median_step_5(...)
    void median_step_7(...)
    void median_step_9(...)

ctypedef fused key_t:
    uint8_t
    uint16_t
    double

cdef enum:
    MAX_WINDOWS = 16
    ROWS_AHEAD = 12

cpdef enum:
    WIDEST_NETWORK = 9


cdef struct Window:
    int size
    void* out


cdef inline void mirror(
    key_t* padded, const key_t* image, Py_ssize_t height, Py_ssize_t width, Py_ssize_t pad
) noexcept nogil:
    """Pad symmetrically: a b c becomes b a | a b c | c b."""
    cdef Py_ssize_t y, x
    cdef const key_t* row
    for y in range(-pad, height + pad):
        row = image + width * (-1 - y if y < 0 else 2 * height - 1 - y if y >= height else y)
        memcpy(padded + pad, row, width * sizeof(key_t))
        for x in range(pad):
            padded[pad - 1 - x], padded[pad + width + x] = row[x], row[width - 1 - x]
        padded += width + 2 * pad


cdef void strip_by_network(
    key_t* out, Py_ssize_t width, const key_t* upper, Py_ssize_t stride, Py_ssize_t height, int size,
    void* memory,
) noexcept nogil:
    """One vector's width of medians in every row. The first size // 2 steps only fill the history."""
    cdef Vector[key_t]* history = <Vector[key_t]*>memory
    cdef Vector[key_t] medians[2]
    cdef Py_ssize_t step, y, row
    for step in range((height + size) // 2):
        if size == 3:
            median_step_3(upper, upper + stride, step, history, medians)
        elif size == 5:
            median_step_5(upper, upper + stride, step, history, medians)
        elif size == 7:
            median_step_7(upper, upper + stride, step, history, medians)
        else:
            median_step_9(upper, upper + stride, step, history, medians)
        upper, y = upper + 2 * stride, 2 * (step - size // 2)
        for row in range(2):
            prefetch(upper, (ROWS_AHEAD + row) * stride * sizeof(key_t))
            prefetch(out, (y + ROWS_AHEAD + row) * width * sizeof(key_t))
        if y >= 0:
            medians[0].store(out + y * width)
            if y + 1 < height:
                medians[1].store(out + (y + 1) * width)


cdef void strip_by_counting(
    key_t* out, Py_ssize_t width, const key_t* corner, Py_ssize_t stride, Py_ssize_t height, int size, int n_bits
) noexcept nogil:
    """Fix each median's bits from the top: a bit stays if at most half of the window lies below the result."""
    cdef Vector[key_t] found, candidate, below, in_row, zero = Vector[key_t](0), one = Vector[key_t](1)
    cdef key_t half = size * size // 2
    cdef Py_ssize_t y, row, column
    cdef int bit
    for y in range(height):
        found = zero
        for bit in range(n_bits - 1, -1, -1):
            candidate, below = found + Vector[key_t](<uint32_t>1 << bit), zero
            for row in range(y, y + size):
                in_row = zero
                for column in range(size):
                    in_row = add_where(Vector[key_t].load(corner + row * stride + column) < candidate, in_row, one)
                below += in_row
            found = where(below <= half, candidate, found)
        found.store(out + y * width)


cdef void filter_stack(
    const key_t* images, key_t* padded, Frame frame, int pad, const Window* windows, int count, int n_bits
) noexcept nogil:
    cdef Vector[key_t] history[MEDIAN_HISTORY]
    cdef Py_ssize_t width = frame.width, height = frame.step // width, stride = width + 2 * pad, image, strip, x
    cdef const key_t* corner
    cdef key_t* out
    cdef int which, size
    memset(<void*>history, 0, sizeof(history))
    for image in range(frame.count):
        mirror(padded, images + image * frame.step, height, width, pad)
        # From right to left, since the last strip runs over into the start of the next row.
        for strip in range((width - 1) // Vector[key_t].size(), -1, -1):
            x = strip * Vector[key_t].size()
            for which in range(count):
                size = windows[which].size
                out = <key_t*>windows[which].out + image * frame.step + x
                corner = padded + (pad - size // 2) * (stride + 1) + x
                if size <= WIDEST_NETWORK:
                    strip_by_network(out, width, corner, stride, height, size, history)
                else:
                    strip_by_counting(out, width, corner, stride, height, size, n_bits)


def medians(keys, dict filtered, int n_bits):
    """Fill filtered[size] with the medians of a contiguous stack of uint8, uint16 or doubles, padded symmetrically.

    For windows without a network, the keys are whole numbers under 2^n_bits, and size² fits their type.
    """
    cdef Py_ssize_t images, height, width, itemsize = keys.itemsize
    images, height, width = keys.shape
    cdef Frame frame = Frame(width, height * width, 0, images)
    cdef const void* pixels = items_of(keys, images * frame.step, itemsize)
    cdef Window windows[MAX_WINDOWS]
    cdef int which, count = len(filtered), pad = max(filtered) // 2
    if count > MAX_WINDOWS or pad > min(height, width) or min(filtered) < 3 or keys.dtype.char not in "BHd":
        raise ValueError("the kernel has no such medians")
    for which, (size, out) in enumerate(filtered.items()):
        windows[which] = Window(size, results_of(out, frame, itemsize))
    # With one more row, since the networks take two at a time.
    cdef void* padded = calloc((height + 2 * pad + 1) * (width + 2 * pad) + SPARE_ITEMS, itemsize)
    if padded == NULL:
        raise MemoryError
    with nogil:
        if itemsize == 1:
            filter_stack[uint8_t](<uint8_t*>pixels, <uint8_t*>padded, frame, pad, windows, count, n_bits)
        elif itemsize == 2:
            filter_stack[uint16_t](<uint16_t*>pixels, <uint16_t*>padded, frame, pad, windows, count, n_bits)
        else:
            filter_stack[double](<double*>pixels, <double*>padded, frame, pad, windows, count, n_bits)
    free(padded)
