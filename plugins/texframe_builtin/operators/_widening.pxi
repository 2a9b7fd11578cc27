# The pixels of a flat stack as doubles. They are converted a strip at a time, which then stays in the cache.

ctypedef fused stored_t:
    uint8_t
    uint16_t
    float
    double

cdef enum:
    LEAST_STRIP = 8192


cdef void convert(double* out, const stored_t* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, whole = n - n % Doubles.size()
    for i in Doubles.steps(whole):
        Doubles.load(x + i).store(out + i)
    for i in range(whole, n):
        out[i] = x[i]


@cython.final
cdef class Widened:
    """Takes contiguous uint8, uint16, floats or doubles, which need no spare items."""

    cdef const char* pixels
    cdef Py_ssize_t itemsize, count, start
    cdef Py_ssize_t needed  # from a chunk's first neighbour to its last, with room for a vector
    cdef bytearray memory
    cdef double* strip
    cdef Py_ssize_t first, length  # of the pixels in the strip

    def __init__(self, pixels, Frame frame):
        if pixels.dtype.char not in "BHfd":
            raise ValueError("the kernel cannot widen this type")
        self.itemsize, self.count, self.start = pixels.itemsize, frame.count * frame.step, frame.start
        self.pixels = <char*>items_of(pixels, self.count, self.itemsize)
        self.needed = 2 * frame.start + CHUNK + SPARE_ITEMS
        self.length = self.needed + (0 if self.itemsize == 8 else min(max(2 * self.needed, LEAST_STRIP), self.count))
        self.memory = bytearray(8 * self.length + VECTOR_BYTES)
        self.strip, self.first = <double*>aligned(<char*>self.memory), -self.length

    cdef const double* of(self, Chunk chunk) noexcept nogil:
        """A chunk's first pixel, with all its neighbours around it. Chunks must come in order."""
        if self.itemsize == 8 and chunk.at + self.needed <= self.count:
            return <const double*>self.pixels + chunk.at + self.start
        if chunk.at + self.needed > self.first + self.length:
            self.fill(chunk.at)
        return self.strip + (chunk.at - self.first) + self.start

    cdef void fill(self, Py_ssize_t first) noexcept nogil:
        cdef const char* x = self.pixels + first * self.itemsize
        cdef Py_ssize_t n = min(self.length, self.count - first)
        self.first = first
        if self.itemsize == 1:
            convert(self.strip, <const uint8_t*>x, n)
        elif self.itemsize == 2:
            convert(self.strip, <const uint16_t*>x, n)
        elif self.itemsize == 4:
            convert(self.strip, <const float*>x, n)
        else:
            convert(self.strip, <const double*>x, n)
