// Vector<T> is as many numbers of type T as one register holds. The kernels are written once on it, through
// vectors.pxd, and compiled for each instruction set.
//
// With GCC and clang it is the compilers' own vector type. Elsewhere, or with -DTEXFRAME_PLAIN_LOOPS, it is an array,
// and each operation is a loop. An intrinsic appears only where C++ cannot name an instruction, and always beside the
// portable form that defines it.

#pragma once
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#if !defined(__GNUC__) && !defined(TEXFRAME_PLAIN_LOOPS)
#define TEXFRAME_PLAIN_LOOPS
#endif

#if defined(TEXFRAME_PLAIN_LOOPS)
#define VECTOR_BYTES 32
#elif defined(__AVX512VBMI__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#else
#define VECTOR_BYTES 16
#endif

#if defined(X86)
#include <immintrin.h>
#elif defined(__aarch64__) && !defined(TEXFRAME_PLAIN_LOOPS)
#define NEON
#include <arm_neon.h>
#endif

#if defined(X86) || (defined(NEON) && defined(__AARCH64EL__))
#define LOW_BYTE_FIRST
#endif

// LANEWISE sets `result.v` to an expression that names its operands as LANE(a), in either form.
#if defined(TEXFRAME_PLAIN_LOOPS)
#define VECTOR_INLINE inline
#define LANE(vector) vector.v[lane]
#define LANEWISE(Result, expression) \
    Result result; \
    for (int lane = 0; lane < lanes<T>(); lane++) result.v[lane] = (expression); \
    return result
#else
#define VECTOR_INLINE inline __attribute__((always_inline))
#define LANE(vector) vector.v
#define LANEWISE(Result, expression) \
    Result result; \
    result.v = (decltype(result.v))(expression); \
    return result
#endif

namespace {  // so that builds for different instruction sets can share a process

template <class T> constexpr int lanes() { return VECTOR_BYTES / sizeof(T); }

template <class T, int N> struct Lanes {
#if defined(TEXFRAME_PLAIN_LOOPS)
    T v[N];
#else
    typedef T Native __attribute__((vector_size(N * sizeof(T))));
    Native v;
#endif
};

template <int Size>
using Unsigned = std::conditional_t<
    Size == 1, uint8_t, std::conditional_t<Size == 2, uint16_t, std::conditional_t<Size == 4, uint32_t, uint64_t>>>;

template <class To, class From> VECTOR_INLINE To same_bits(const From& from) {
    To to;
    static_assert(sizeof to == sizeof from);
    std::memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

// ---- Conversions. ----

// Each lane as another type. Integers are cut to their low bits; doubles that become integers must be whole.
template <class To, class From, int N> VECTOR_INLINE Lanes<To, N> converted(const Lanes<From, N>& from) {
    using Result = Lanes<To, N>;
    Result result;
    if constexpr (std::is_same_v<To, From>) {
        return from;
#if defined(TEXFRAME_PLAIN_LOOPS)
    } else {
        using Step = std::conditional_t<std::is_integral_v<To>, int64_t, To>;
        for (int lane = 0; lane < N; lane++) result.v[lane] = static_cast<To>(static_cast<Step>(from.v[lane]));
        return result;
    }
#else
    } else if constexpr (std::is_same_v<From, double> && std::is_integral_v<To>) {
        const Lanes<double, N> shifted = {from.v + 0x1.8p52};  // its low bits are now the integer
        return converted<To>(same_bits<Lanes<uint64_t, N>>(shifted));
    } else if constexpr (std::is_same_v<To, double> && sizeof(From) < 4) {
        return converted<To>(converted<int32_t>(from));
    } else if constexpr (sizeof(To) > 2 * sizeof(From)) {  // GCC converts lane by lane unless the sizes are neighbours
        return converted<To>(converted<Unsigned<2 * sizeof(From)>>(from));
    } else if constexpr (2 * sizeof(To) < sizeof(From) && VECTOR_BYTES < 64) {
        return converted<To>(converted<Unsigned<sizeof(From) / 2>>(from));
    } else {
        result.v = __builtin_convertvector(from.v, typename Result::Native);
        return result;
    }
#endif
}

#if defined(X86)
template <class Part> VECTOR_INLINE __m128i in_register(const Part& part) {
    if constexpr (sizeof part == 16) return same_bits<__m128i>(part);
    else return _mm_cvtsi64_si128(same_bits<Unsigned<sizeof part>>(part));
}

template <class Part> VECTOR_INLINE Part low_part(__m128i whole) {
    if constexpr (sizeof(Part) == 16) return same_bits<Part>(whole);
    else return same_bits<Part>(static_cast<Unsigned<sizeof(Part)>>(_mm_cvtsi128_si64(whole)));
}

// The conversions that the hot loops use, each of which GCC would otherwise split into several.
#define CONVERSION(To, From, Widest, expression) \
    template <> VECTOR_INLINE Lanes<To, lanes<Widest>()> converted(const Lanes<From, lanes<Widest>()>& from) { \
        return same_bits<Lanes<To, lanes<Widest>()>>(expression); \
    }
#if VECTOR_BYTES == 64
using Register = __m512i;
CONVERSION(int32_t, uint8_t, int32_t, _mm512_cvtepu8_epi32(in_register(from)))
CONVERSION(int32_t, uint8_t, double, _mm256_cvtepu8_epi32(in_register(from)))
CONVERSION(int32_t, uint16_t, double, _mm256_cvtepu16_epi32(in_register(from)))
CONVERSION(double, int32_t, double, _mm512_cvtepi32_pd(same_bits<__m256i>(from)))
CONVERSION(uint64_t, uint32_t, double, _mm512_cvtepu32_epi64(same_bits<__m256i>(from)))
CONVERSION(double, float, double, _mm512_cvtps_pd(same_bits<__m256>(from)))
CONVERSION(uint8_t, int32_t, int32_t, _mm512_cvtepi32_epi8(same_bits<Register>(from)))
CONVERSION(uint8_t, uint64_t, double, low_part<uint64_t>(_mm512_cvtepi64_epi8(same_bits<Register>(from))))
CONVERSION(uint16_t, uint8_t, uint16_t, _mm512_cvtepu8_epi16(same_bits<__m256i>(from)))
CONVERSION(uint8_t, uint16_t, uint16_t, _mm512_cvtepi16_epi8(same_bits<Register>(from)))
#elif VECTOR_BYTES == 32
using Register = __m256i;
// Each argument lists four places in a half of the register, lowest byte first; 0xFF picks nothing. The lower half
// fills the first four bytes by `lower`; the upper half adds to them by `upper`, and fills the next four by `beside`.
VECTOR_INLINE __m128i picked_bytes(Register from, int32_t lower, int32_t upper, int32_t beside) {
    from = _mm256_shuffle_epi8(from, _mm256_setr_epi32(lower, -1, -1, -1, upper, beside, -1, -1));
    return _mm_or_si128(_mm256_castsi256_si128(from), _mm256_extracti128_si256(from, 1));
}
CONVERSION(uint16_t, uint8_t, uint16_t, _mm256_cvtepu8_epi16(in_register(from)))
CONVERSION(int32_t, uint8_t, int32_t, _mm256_cvtepu8_epi32(in_register(from)))
CONVERSION(int32_t, uint8_t, double, _mm_cvtepu8_epi32(in_register(from)))
CONVERSION(int32_t, uint16_t, double, _mm_cvtepu16_epi32(in_register(from)))
CONVERSION(double, int32_t, double, _mm256_cvtepi32_pd(in_register(from)))
CONVERSION(uint64_t, uint32_t, double, _mm256_cvtepu32_epi64(in_register(from)))
CONVERSION(double, float, double, _mm256_cvtps_pd(same_bits<__m128>(from)))
CONVERSION(uint8_t, int32_t, int32_t,
           low_part<uint64_t>(picked_bytes(same_bits<Register>(from), 0x0C080400, -1, 0x0C080400)))
CONVERSION(uint8_t, uint64_t, double,
           low_part<uint32_t>(picked_bytes(same_bits<Register>(from), 0xFFFF0800, 0x0800FFFF, -1)))
#else
using Register = __m128i;
VECTOR_INLINE __m128i bytes_to_shorts(__m128i from) { return _mm_unpacklo_epi8(from, _mm_setzero_si128()); }
VECTOR_INLINE __m128i shorts_to_ints(__m128i from) { return _mm_unpacklo_epi16(from, _mm_setzero_si128()); }
CONVERSION(int32_t, uint8_t, int32_t, shorts_to_ints(bytes_to_shorts(in_register(from))))
CONVERSION(double, uint8_t, double, _mm_cvtepi32_pd(shorts_to_ints(bytes_to_shorts(in_register(from)))))
CONVERSION(double, uint16_t, double, _mm_cvtepi32_pd(shorts_to_ints(in_register(from))))
#endif
#undef CONVERSION
#endif

// ---- The type. Integers wrap round and keep their size; a number on the right stands for a vector of it. ----

// The outcome of a comparison, for each lane.
template <class T> struct Mask {
    decltype(Lanes<std::make_signed_t<Unsigned<sizeof(T)>>, lanes<T>()>::v) v;
};

// The positions 0, Step, 2·Step, … below a length, for a loop.
template <int Step> struct Steps {
    struct iterator {
        ptrdiff_t at;
        ptrdiff_t operator*() const { return at; }
        iterator& operator++() { return at += Step, *this; }
        bool operator!=(iterator end) const { return at < end.at; }
    };
    ptrdiff_t length;
    iterator begin() const { return {0}; }
    iterator end() const { return {length}; }
};

template <class T> struct Vector : Lanes<T, lanes<T>()> {
    using Steps = ::Steps<lanes<T>()>;
    static constexpr int size() { return lanes<T>(); }
    static Steps steps(ptrdiff_t length) { return {length}; }

    Vector() = default;
    VECTOR_INLINE Vector(T value) { *this = filled(value); }

    // These convert from and to any other type. An address needs no alignment, but must have room for every lane.
    template <class Stored> static VECTOR_INLINE Vector load(const Stored* source) {
        Lanes<Stored, size()> stored;
        std::memcpy(&stored.v, static_cast<const void*>(source), sizeof stored);
        return same_bits<Vector>(converted<T>(stored));
    }
    template <class Stored> VECTOR_INLINE void store(Stored* target) const {
        const auto stored = converted<Stored>(*this);
        std::memcpy(target, &stored.v, sizeof stored);
    }

#define OPERATOR(Result, op) \
    VECTOR_INLINE Result operator op(const Vector& b) const { LANEWISE(Result, LANE((*this)) op LANE(b)); }
    OPERATOR(Vector, +) OPERATOR(Vector, -) OPERATOR(Vector, *) OPERATOR(Vector, /)
    OPERATOR(Vector, &) OPERATOR(Vector, |) OPERATOR(Vector, ^)
    OPERATOR(Mask<T>, <) OPERATOR(Mask<T>, <=) OPERATOR(Mask<T>, >) OPERATOR(Mask<T>, >=) OPERATOR(Mask<T>, ==)
#undef OPERATOR
    VECTOR_INLINE void operator+=(const Vector& b) { *this = *this + b; }
    VECTOR_INLINE Vector operator<<(int n) const { LANEWISE(Vector, LANE((*this)) << n); }
    VECTOR_INLINE Vector operator>>(int n) const { LANEWISE(Vector, LANE((*this)) >> n); }

  private:
    static VECTOR_INLINE Vector filled(T value) {
        const Lanes<T, size()> zero = {};
        LANEWISE(Vector, value - LANE(zero));
    }
};

// ---- Lane by lane. ----

template <class T> VECTOR_INLINE Vector<T> where(Mask<T> mask, Vector<T> yes, Vector<T> no) {
    LANEWISE(Vector<T>, LANE(mask) ? LANE(yes) : LANE(no));
}

// total + amount where the mask is set, and total elsewhere.
template <class T> VECTOR_INLINE Vector<T> add_where(Mask<T> mask, Vector<T> total, Vector<T> amount) {
#if VECTOR_BYTES == 64 || defined(TEXFRAME_PLAIN_LOOPS)
    return where(mask, total + amount, total);
#else  // without mask registers, a mask is all ones or all zeros
    using Bits = Vector<Unsigned<sizeof(T)>>;
    return total + same_bits<Vector<T>>(same_bits<Bits>(mask) & same_bits<Bits>(amount));
#endif
}

template <class T> VECTOR_INLINE Vector<T> minimum(Vector<T> a, Vector<T> b) {
    LANEWISE(Vector<T>, LANE(a) < LANE(b) ? LANE(a) : LANE(b));
}

template <class T> VECTOR_INLINE Vector<T> maximum(Vector<T> a, Vector<T> b) {
    LANEWISE(Vector<T>, LANE(a) > LANE(b) ? LANE(a) : LANE(b));
}

template <class T> VECTOR_INLINE Vector<T> absolute(Vector<T> a) {
    if constexpr (std::is_same_v<T, double>) {
        return same_bits<Vector<T>>(same_bits<Vector<uint64_t>>(a) & INT64_MAX);
    } else {
        LANEWISE(Vector<T>, LANE(a) < 0 ? -LANE(a) : LANE(a));
    }
}

// The nearest whole number, and the even one of two, for magnitudes under 2^51: no fraction survives beside 1.5 × 2^52.
VECTOR_INLINE Vector<double> rounded(Vector<double> a) { return (a + 0x1.8p52) - 0x1.8p52; }

// The number of set bits in each lane of an unsigned type.
template <class T> VECTOR_INLINE Vector<T> count_ones(Vector<T> a) {
    auto bytes = same_bits<Vector<uint8_t>>(a);
#if VECTOR_BYTES == 64
    bytes = same_bits<Vector<uint8_t>>(_mm512_popcnt_epi8(same_bits<__m512i>(bytes)));
#elif VECTOR_BYTES == 32 && defined(X86)  // a table of 16 counts, looked up by each half of a byte
    const __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    bytes = same_bits<Vector<uint8_t>>(_mm256_shuffle_epi8(table, same_bits<__m256i>(bytes & 15)))
          + same_bits<Vector<uint8_t>>(_mm256_shuffle_epi8(table, same_bits<__m256i>(bytes >> 4)));
#elif defined(NEON)
    bytes = same_bits<Vector<uint8_t>>(vcntq_u8(same_bits<uint8x16_t>(bytes)));
#else  // in pairs, then in fours, then in bytes
    bytes = bytes - ((bytes >> 1) & 0x55);
    bytes = (bytes & 0x33) + ((bytes >> 2) & 0x33);
    bytes = (bytes + (bytes >> 4)) & 0x0F;
#endif
    a = same_bits<Vector<T>>(bytes);
    if constexpr (sizeof(T) > 2) a = a + (a >> 16);
    if constexpr (sizeof(T) > 1) a = (a + (a >> 8)) & 63;
    return a;
}

// a·factor, where no product overflows its lane.
template <class T> VECTOR_INLINE Vector<T> times(Vector<T> a, T factor) {
#if defined(X86)
    if constexpr (sizeof(T) == 1) return same_bits<Vector<T>>(same_bits<Vector<uint16_t>>(a) * factor);  // two at once
#endif
    return a * factor;
}

// Lane i is bytes[2·i]. Reads VECTOR_BYTES bytes.
VECTOR_INLINE Vector<int16_t> every_other(const uint8_t* bytes) {
#if defined(LOW_BYTE_FIRST)
    return same_bits<Vector<int16_t>>(Vector<uint8_t>::load(bytes)) & 0xFF;
#else
    Vector<int16_t> result = 0;
    for (int lane = 0; lane < result.size(); lane++) result.v[lane] = bytes[2 * lane];
    return result;
#endif
}

// Lane i is first·bytes[2·i] + second·bytes[2·i + 1], which must fit it. Reads up to VECTOR_BYTES + 1 bytes.
VECTOR_INLINE Vector<int16_t> weighed_pairs(const uint8_t* bytes, int8_t first, int8_t second) {
#if defined(X86) && VECTOR_BYTES > 16
    const Register weights = X86(set1_epi16)(uint8_t(first) | uint8_t(second) << 8);
    return same_bits<Vector<int16_t>>(X86(maddubs_epi16)(same_bits<Register>(Vector<uint8_t>::load(bytes)), weights));
#else
    return every_other(bytes) * first + every_other(bytes + 1) * second;
#endif
}

// The way back from `every_other`: evens[0], odds[0], evens[1] and so on, each from 0 to 255.
VECTOR_INLINE Vector<uint8_t> interleaved(Vector<int16_t> evens, Vector<int16_t> odds) {
#if defined(LOW_BYTE_FIRST)
    return same_bits<Vector<uint8_t>>(evens | odds << 8);
#else
    Vector<uint8_t> result = 0;
    for (int lane = 0; lane < result.size(); lane++) result.v[lane] = (lane % 2 ? odds : evens).v[lane / 2];
    return result;
#endif
}

// Lane i is pixels[4·i], of an unsigned type. Reads up to three pixels after the last of them.
template <class Pixel> VECTOR_INLINE Vector<double> every_fourth(const Pixel* pixels) {
#if defined(LOW_BYTE_FIRST)
    if constexpr (sizeof(Pixel) <= 2) {  // four pixels are one wider number, and the first is its low bits
        const auto fours = reinterpret_cast<const Unsigned<4 * sizeof(Pixel)>*>(pixels);
        const auto first = Vector<uint64_t>::load(fours) & Pixel(-1);
        return same_bits<Vector<double>>(first | same_bits<uint64_t>(0x1p52)) - 0x1p52;  // the bits of 2^52 + first
    }
#endif
    Vector<double> result = 0;
    for (int lane = 0; lane < result.size(); lane++) result.v[lane] = pixels[4 * lane];
    return result;
}

// ⌊a·b / 2^16⌋.
VECTOR_INLINE Vector<int16_t> high_product(Vector<int16_t> a, Vector<int16_t> b) {
#if defined(X86)
    return same_bits<Vector<int16_t>>(X86(mulhi_epi16)(same_bits<Register>(a), same_bits<Register>(b)));
#elif defined(NEON)
    const auto x = same_bits<int16x8_t>(a), y = same_bits<int16x8_t>(b);
    const int32x4_t first = vmull_s16(vget_low_s16(x), vget_low_s16(y)), second = vmull_high_s16(x, y);
    return same_bits<Vector<int16_t>>(vuzp2q_s16(vreinterpretq_s16_s32(first), vreinterpretq_s16_s32(second)));
#else
    for (int lane = 0; lane < a.size(); lane++) a.v[lane] = (a.v[lane] * b.v[lane]) >> 16;
    return a;
#endif
}

// Lane i gains first·bytes[i] + second·bytes[i + 1]. Reads up to VECTOR_BYTES bytes.
VECTOR_INLINE Vector<int32_t> add_pairs(Vector<int32_t> total, const uint8_t* bytes, int16_t first, int16_t second) {
#if defined(X86)
    const Register weights = X86(set1_epi32)(uint16_t(first) | uint32_t(uint16_t(second)) << 16);
#if VECTOR_BYTES == 64
    const Register order = _mm512_setr_epi32(
        0x10000, 0x20001, 0x30002, 0x40003, 0x50004, 0x60005, 0x70006, 0x80007,
        0x90008, 0xA0009, 0xB000A, 0xC000B, 0xD000C, 0xE000D, 0xF000E, 0x10000F);
    const Register source = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i*)bytes));
    const Register pairs = _mm512_maskz_permutexvar_epi8(0x5555555555555555, order, source);
    return same_bits<Vector<int32_t>>(_mm512_dpwssd_epi32(same_bits<Register>(total), pairs, weights));
#elif VECTOR_BYTES == 32
    const Register order = _mm256_setr_epi8(
        0, -1, 1, -1, 1, -1, 2, -1, 2, -1, 3, -1, 3, -1, 4, -1, 4, -1, 5, -1, 5, -1, 6, -1, 6, -1, 7, -1, 7, -1, 8, -1);
    const Register source = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)bytes));
    return total + same_bits<Vector<int32_t>>(_mm256_madd_epi16(_mm256_shuffle_epi8(source, order), weights));
#else
    const Register shorts = bytes_to_shorts(_mm_loadl_epi64((const __m128i*)bytes));
    const Register pairs = _mm_unpacklo_epi16(shorts, _mm_srli_si128(shorts, 2));
    return total + same_bits<Vector<int32_t>>(_mm_madd_epi16(pairs, weights));
#endif
#elif defined(NEON)
    const int16x8_t shorts = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(bytes)));
    const int32x4_t left = vmlal_n_s16(same_bits<int32x4_t>(total), vget_low_s16(shorts), first);
    return same_bits<Vector<int32_t>>(vmlal_n_s16(left, vget_low_s16(vextq_s16(shorts, shorts, 1)), second));
#else
    return total + Vector<int32_t>::load(bytes) * first + Vector<int32_t>::load(bytes + 1) * second;
#endif
}

// Wider lanes with the same sum as these of uint8 or uint16, so that many vectors can be added up.
template <class T> VECTOR_INLINE Vector<uint32_t> partial_sums(Vector<T> a) {
    auto wide = same_bits<Vector<uint32_t>>(a);
    if constexpr (sizeof(T) == 1) {
#if defined(X86)
        return same_bits<Vector<uint32_t>>(X86(sad_epu8)(same_bits<Register>(a), Register{}));
#elif defined(NEON)
        return same_bits<Vector<uint32_t>>(vpaddlq_u16(vpaddlq_u8(same_bits<uint8x16_t>(a))));
#endif
        wide = (wide & 0x00FF00FF) + ((wide >> 8) & 0x00FF00FF);
    }
    return (wide & 0xFFFF) + (wide >> 16);
}

// Start to fetch memory that a loop will reach in steps too long for the processor to foresee. Any address will do.
VECTOR_INLINE void prefetch(const void* address, ptrdiff_t bytes_on) {
#if defined(__GNUC__)
    __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(address) + bytes_on));
#endif
}

// The next address from which no vector straddles two cache lines, which is quicker. It is under VECTOR_BYTES on.
inline void* aligned(void* address) { return static_cast<char*>(address) + (0 - uintptr_t(address)) % VECTOR_BYTES; }

// ---- Across the lanes. These are slow, so they belong after a loop. ----

// A sum of integers must fit their type, and doubles must be whole.
template <class T> VECTOR_INLINE int64_t sum_of(Vector<T> a) {
    using Total = std::conditional_t<std::is_same_v<T, double>, int64_t, T>;
    Total total = 0;
    T items[lanes<T>()];
    a.store(items);
    for (T item : items) total += static_cast<Total>(item);
    return total;
}

// Of an unsigned type.
template <class T> VECTOR_INLINE T largest_of(Vector<T> a) {
    T items[lanes<T>()], most = 0;
    a.store(items);
    for (T item : items) most = item > most ? item : most;
    return most;
}

}  // namespace
