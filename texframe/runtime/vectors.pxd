# distutils: language = c++
"""The kernels' vector type, which vectors.h defines and explains."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t

cdef extern from "texframe/runtime/vectors.h" nogil:
    enum: VECTOR_BYTES

    cdef cppclass Mask[T]:
        pass

    cdef cppclass Vector[T]:
        cppclass Steps:
            cppclass iterator:
                Py_ssize_t operator*()
                iterator operator++()
                bint operator!=(iterator)
            iterator begin()
            iterator end()

        @staticmethod
        int size()
        @staticmethod
        Steps steps(Py_ssize_t length)

        Vector()
        Vector(T value)
        @staticmethod
        Vector[T] load(...)
        void store(...)

        Vector[T] operator+(Vector[T])
        Vector[T] operator+(T)
        Vector[T] operator-(Vector[T])
        Vector[T] operator-(T)
        Vector[T] operator*(Vector[T])
        Vector[T] operator*(T)
        Vector[T] operator/(Vector[T])
        Vector[T] operator/(T)
        Vector[T] operator&(Vector[T])
        Vector[T] operator&(T)
        Vector[T] operator|(Vector[T])
        Vector[T] operator|(T)
        Vector[T] operator^(Vector[T])
        Vector[T] operator^(T)
        Mask[T] operator<(Vector[T])
        Mask[T] operator<(T)
        Mask[T] operator<=(Vector[T])
        Mask[T] operator<=(T)
        Mask[T] operator>(Vector[T])
        Mask[T] operator>(T)
        Mask[T] operator>=(Vector[T])
        Mask[T] operator>=(T)
        Mask[T] operator==(Vector[T])
        Mask[T] operator==(T)
        Vector[T] operator<<(int)
        Vector[T] operator>>(int)

    Vector[T] where[T](Mask[T] mask, Vector[T] yes, Vector[T] no)
    Vector[T] add_where[T](Mask[T] mask, Vector[T] total, Vector[T] amount)
    Vector[T] minimum[T](Vector[T] a, Vector[T] b)
    Vector[T] maximum[T](Vector[T] a, Vector[T] b)
    Vector[T] absolute[T](Vector[T] a)
    Vector[double] rounded(Vector[double] a)
    Vector[T] count_ones[T](Vector[T] a)
    Vector[T] times[T](Vector[T] a, T factor)

    Vector[int16_t] every_other(const uint8_t* bytes)
    Vector[int16_t] weighed_pairs(const uint8_t* bytes, int8_t first, int8_t second)
    Vector[uint8_t] interleaved(Vector[int16_t] evens, Vector[int16_t] odds)
    Vector[double] every_fourth(...)
    Vector[int16_t] high_product(Vector[int16_t] a, Vector[int16_t] b)
    Vector[uint32_t] partial_sums[T](Vector[T] a)
    Vector[int32_t] add_pairs(Vector[int32_t] total, const uint8_t* bytes, int16_t first, int16_t second)
    void prefetch(const void* address, Py_ssize_t bytes_on)
    void* aligned(void* address)

    int64_t sum_of[T](Vector[T] a)
    T largest_of[T](Vector[T] a)
