"""Asks the processor what it can run."""

cdef extern from *:
    """
    #if defined(_M_X64)
    #include <windows.h>
    #define texframe_has_avx2() IsProcessorFeaturePresent(40)
    #elif defined(__x86_64__)
    #define texframe_has_avx2() __builtin_cpu_supports("avx2")
    #else
    #define texframe_has_avx2() 0
    #endif
    """
    bint texframe_has_avx2()


def has_avx2():
    return texframe_has_avx2()
