# From pixels to the joint code of whole rings' signs, a chunk at a time, so that no pattern leaves the cache. The
# images are read where they are: they need not be one array, nor have spare items.

cdef struct Planes:
    const char* image
    const char* centre


cdef inline const pixel_t* with_spare(
    const pixel_t* plane, Frame frame, Chunk chunk, pixel_t* room
) noexcept nogil:
    """A chunk's first pixel. If a vector could run past the image's end, that of a copy in `room`."""
    cdef Py_ssize_t left = frame.step - chunk.within
    if left >= 2 * frame.start + chunk.n + SPARE_ITEMS:
        return plane + chunk.within + frame.start
    memcpy(room, plane + chunk.within, left * sizeof(pixel_t))
    return room + frame.start


cdef void code_signs(
    void* codes, Py_ssize_t code_size, Frame frame, const Planes* planes, const WholeRing* rings, const Digit* digits,
    int count, pixel_t* room, Py_ssize_t room_length,
) noexcept nogil:
    cdef uint8_t bits_room[LABEL_CHUNK + VECTOR_BYTES]
    cdef uint8_t* bits = <uint8_t*>aligned(bits_room)
    cdef Chunk chunk = BEFORE_FIRST
    cdef const pixel_t* x
    cdef const pixel_t* c
    cdef int place
    while advance(&chunk, frame, LABEL_CHUNK if pixel_t is uint8_t else WHOLE_CHUNK):
        x = c = with_spare(<const pixel_t*>planes[chunk.image].image, frame, chunk, room)
        if planes[chunk.image].centre != planes[chunk.image].image:
            c = with_spare(<const pixel_t*>planes[chunk.image].centre, frame, chunk, room + room_length)
        for place in range(count):
            chunk_signs[pixel_t](bits, x, c, frame.width, chunk.n, rings[place])
            if code_size == 1:
                append_digit(<uint8_t*>codes + chunk.at, place == 0, bits, digits[place], chunk.n)
            elif code_size == 2:
                append_digit(<uint16_t*>codes + chunk.at, place == 0, bits, digits[place], chunk.n)
            else:
                append_digit(<uint32_t*>codes + chunk.at, place == 0, bits, digits[place], chunk.n)


def sign_codes(Frame frame, codes, list images, list centres, list rings):
    """`joint_codes` of the patterns "sample ≥ centre". Takes (ring, mapping) for each, the most significant first."""
    cdef Py_ssize_t at, itemsize = pixel_size(images[0]), code_size = codes.itemsize
    cdef Py_ssize_t room_length = 2 * frame.start + LABEL_CHUNK + SPARE_ITEMS
    cdef void* out = results_of(codes, frame, min(code_size, 4))
    cdef WholeRing weights[MAX_DIGITS]
    cdef Digit digits[MAX_DIGITS]
    cdef int place, count = count_digits(rings)
    if not len(images) == len(centres) == frame.count:
        raise ValueError("each image of the frame needs a plane and a centre")
    for place, (ring, mapping) in enumerate(rings):
        weights[place], digits[place] = ring, digit_of(mapping)
    cdef Planes* planes = <Planes*>malloc(frame.count * sizeof(Planes) + 2 * room_length * itemsize)
    if planes == NULL:
        raise MemoryError
    cdef void* room = planes + frame.count
    try:
        for at in range(frame.count):
            planes[at].image = planes[at].centre = <char*>items_of(images[at], frame.step, itemsize)
            if centres is not images:
                planes[at].centre = <char*>items_of(centres[at], frame.step, itemsize)
        with nogil:
            if itemsize == 1:
                code_signs(out, code_size, frame, planes, weights, digits, count, <uint8_t*>room, room_length)
            else:
                code_signs(out, code_size, frame, planes, weights, digits, count, <uint16_t*>room, room_length)
    finally:
        free(planes)
