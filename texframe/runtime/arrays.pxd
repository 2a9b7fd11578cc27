"""NumPy arrays as pointers, valid while the caller holds the array. Memoryviews would triple the time to build."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

cdef enum:
    SPARE_ITEMS = 64  # the lanes of the widest vector


cdef struct Rows:
    char* data
    Py_ssize_t itemsize
    Py_ssize_t count
    Py_ssize_t height
    Py_ssize_t width
    Py_ssize_t step  # in bytes, from one plane to the next
    Py_ssize_t stride  # and from one row to the next


cdef inline void* items_of(array, Py_ssize_t count, Py_ssize_t itemsize) except NULL:
    """Of a contiguous array, which must have at least so many items of this size."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef bint fits = view.itemsize == itemsize and view.len >= count * itemsize
    cdef void* items = view.buf
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError("an array is too short for its kernel, or of the wrong type")
    return items


cdef inline Rows rows_of(array) except *:
    """Of a plane or a stack of planes, whose rows must be contiguous."""
    cdef Py_buffer view
    cdef Rows rows
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef int y = view.ndim - 2, x = view.ndim - 1
    cdef bint fits = 0 <= y <= 1 and (view.strides[x] == view.itemsize or view.shape[x] == 1)
    if fits:
        rows.data, rows.itemsize, rows.stride = <char*>view.buf, view.itemsize, view.strides[y]
        rows.height, rows.width = view.shape[y], view.shape[x]
        rows.count, rows.step = (view.shape[0] if y else 1), view.strides[0]
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError("a kernel needs a plane or a stack with contiguous rows")
    return rows


cdef inline char* row_at(Rows rows, Py_ssize_t plane, Py_ssize_t y) noexcept nogil:
    return rows.data + plane * rows.step + y * rows.stride
