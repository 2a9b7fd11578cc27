# Median filters without sorting: fix the median's bits from the top, each by counting the pixels below a candidate.

ctypedef fused key_t:
    int8_t
    int16_t
    int32_t

cdef enum:
    MEDIAN_CHUNK = 1024
    MAX_WINDOW = 33 * 33


def median(key_t[::1] out, const key_t[::1] padded, Py_ssize_t width, int size, long lowest, int n_bits):
    """out[i] is the median of the size × size window whose top left corner is padded[i].

    The keys lie in [lowest, lowest + 2^n_bits), and size² must fit their type.
    """
    if size % 2 == 0 or size * size > MAX_WINDOW:
        raise ValueError("a median's window is odd and at most 33 wide")
    cdef Py_ssize_t offsets[MAX_WINDOW]
    cdef key_t candidate[MEDIAN_CHUNK]
    cdef key_t below[MEDIAN_CHUNK]
    cdef key_t found[MEDIAN_CHUNK]
    cdef key_t c, step, half = size * size // 2
    cdef const key_t* x
    cdef Py_ssize_t at = 0, o0, o1, o2, o3, o4, o5, o6, o7
    cdef int n, i, t, bit
    for t in range(size * size):
        offsets[t] = t // size * width + t % size
    with nogil:
        while at < out.shape[0]:
            n = min(MEDIAN_CHUNK, out.shape[0] - at)
            x = &padded[at]
            for i in range(n):
                found[i] = <key_t>lowest
            for bit in range(n_bits - 1, -1, -1):
                step = <key_t>(<uint32_t>1 << bit)
                for i in range(n):
                    candidate[i] = <key_t>(found[i] + step)
                    below[i] = x[i] < candidate[i]
                for t in range(1, size * size, 8):  # an odd square is one more than a multiple of eight
                    o0, o1, o2, o3 = offsets[t], offsets[t + 1], offsets[t + 2], offsets[t + 3]
                    o4, o5, o6, o7 = offsets[t + 4], offsets[t + 5], offsets[t + 6], offsets[t + 7]
                    for i in range(n):
                        c = candidate[i]
                        below[i] = <key_t>(
                            below[i] + (x[i + o0] < c) + (x[i + o1] < c) + (x[i + o2] < c) + (x[i + o3] < c)
                            + (x[i + o4] < c) + (x[i + o5] < c) + (x[i + o6] < c) + (x[i + o7] < c)
                        )
                for i in range(n):
                    found[i] = candidate[i] if below[i] <= half else found[i]
            memcpy(&out[at], found, n * sizeof(key_t))
            at += n
