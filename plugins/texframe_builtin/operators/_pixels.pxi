# Passes over single pixels that NumPy would make without wide vectors, or in several steps.

ctypedef fused wide_t:
    int16_t
    double


def widen(wide_t[::1] out, const uint8_t[:, :, :] stack):
    """A flat, wider copy of images whose rows are contiguous."""
    cdef Py_ssize_t image, y, x, width = stack.shape[2]
    cdef const uint8_t* row
    cdef wide_t* wide = &out[0]
    with nogil:
        for image in range(stack.shape[0]):
            for y in range(stack.shape[1]):
                row = &stack[image, y, 0]
                for x in range(width):
                    wide[x] = <int32_t>row[x]
                wide += width


def byte_sums(Frame frame, const uint8_t[::1] pixels, const uint8_t[::1] counted, int64_t[:, ::1] totals):
    """Add each image's counted pixels to totals[image, 0], and their squares to totals[image, 1]."""
    cdef Py_ssize_t at = 0, n, i
    cdef const uint8_t* x
    cdef const uint8_t* counts
    cdef int32_t total, squares
    cdef int16_t value
    with nogil:
        while at < frame.length:
            n, x, counts = chunk_at(frame, at, 16384), &pixels[frame.start + at], &counted[at]
            total = squares = 0
            for i in range(n):
                value = <int16_t>(x[i] * counts[i])
                total += value
                squares += <int32_t>value * value
            totals[at // frame.step, 0] += total
            totals[at // frame.step, 1] += squares
            at += n


def nearest_levels(double[::1] out, const float[::1] pixels, double scale, double precision):
    """Round to multiples of 1 / scale. Returns whether all were that to within the precision, and 16-bit at most."""
    cdef Py_ssize_t i
    cdef double level, whole
    cdef int64_t misfits = 0
    cdef double* rounded = &out[0]
    cdef const float* x = &pixels[0]
    with nogil:
        for i in range(pixels.shape[0]):
            level = x[i] * scale
            whole = (level + 6755399441055744.0) - 6755399441055744.0  # no fraction survives beside 1.5 × 2^52
            misfits += 0 if (fabs(level - whole) <= precision * fabs(whole)) & (fabs(whole) <= 65535) else 1
            rounded[i] = whole / scale
    return misfits == 0


def levels_above(Frame frame, const double[::1] values, const double[:, ::1] edges, uint8_t[::1] out):
    """How many of its image's edges each value exceeds."""
    cdef double exceeded[CHUNK]
    cdef const double* x
    cdef uint8_t* levels
    cdef double edge
    cdef Py_ssize_t at = 0, n, i, e
    with nogil:
        while at < frame.length:
            n, x, levels = chunk_at(frame, at, CHUNK), &values[at], &out[at]
            memset(exceeded, 0, sizeof(exceeded))
            for e in range(edges.shape[1]):
                edge = edges[at // frame.step, e]
                for i in range(n):
                    exceeded[i] += 1.0 if x[i] > edge else 0.0
            for i in range(n):
                levels[i] = <uint8_t><int32_t>exceeded[i]
            at += n
