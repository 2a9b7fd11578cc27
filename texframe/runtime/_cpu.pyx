"""Asks the processor what it can run."""

cdef extern from *:
    """
    #if defined(_M_X64)
    #include <windows.h>
    #define texframe_has_avx2() IsProcessorFeaturePresent(40)
    #define texframe_has_avx512() 0
    #elif defined(__x86_64__)
    #define texframe_has_avx2() __builtin_cpu_supports("avx2")
    #define texframe_has_avx512() \\
        (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") \\
         && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") \\
         && __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vnni"))
    #else
    #define texframe_has_avx2() 0
    #define texframe_has_avx512() 0
    #endif
    """
    bint texframe_has_avx2()
    bint texframe_has_avx512()


def has_avx2():
    return texframe_has_avx2()


def has_avx512():
    """With the byte instructions of Ice Lake and Zen 4. Earlier processors slow their clocks for wide vectors."""
    return texframe_has_avx512()
