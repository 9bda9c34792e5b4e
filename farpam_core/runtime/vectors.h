// The vectors of vectors.pxd, which says what each function does. They are as wide as the build allows.

#pragma once
#include <stdint.h>

#if defined(__AVX512VPOPCNTDQ__)
#define FARPAM_VECTOR_SIZE 64
#elif defined(__AVX2__)
#define FARPAM_VECTOR_SIZE 32
#else
#define FARPAM_VECTOR_SIZE 16
#endif

namespace vectors {

#define FARPAM_VECTOR __attribute__((vector_size(FARPAM_VECTOR_SIZE), aligned(1), may_alias))
typedef uint8_t Bytes FARPAM_VECTOR;
inline Bytes zero_bytes() { return Bytes{}; }
inline Bytes add_greater(Bytes totals, Bytes a, Bytes b) { return totals - (Bytes)(a > b); }

}

#if FARPAM_VECTOR_SIZE == 16  // only bytes are worth it; the other vectors hold one number

namespace vectors {

typedef uint64_t Words;
typedef int32_t Ints;
inline Words add_words(Words a, Words b, uint64_t* carry) {
    Words sum = a + b;
    Words total = sum + *carry;
    *carry = (sum < a) | (total < sum);
    return total;
}
inline Words count_ones(Words words) { return __builtin_popcountll(words); }
inline uint64_t sum_of(Words words) { return words; }
inline uint64_t sum_of_bytes(Bytes bytes) {
    uint64_t sum = 0;
    for (int i = 0; i < FARPAM_VECTOR_SIZE; i++) sum += bytes[i];
    return sum;
}
inline Ints counting_from(int32_t first) { return first; }
inline Ints load_first(const int32_t* numbers, int32_t) { return *numbers; }
inline uint32_t where_equal(Ints a, int32_t b) { return a == b; }
inline Ints look_up(const int32_t* table, int32_t, Ints indices) { return table[indices]; }
inline Ints packed(Ints ints, uint32_t) { return ints; }
inline Ints ones_from(uint32_t bits, Ints positions) { return __builtin_popcount(bits >> (positions & 31)); }

}

#else

#include <immintrin.h>

namespace vectors {

typedef uint64_t Words FARPAM_VECTOR;
typedef int32_t Ints FARPAM_VECTOR;

#if FARPAM_VECTOR_SIZE == 64

inline uint32_t where_less(Words a, Words b) { return _mm512_cmplt_epu64_mask((__m512i)a, (__m512i)b); }
inline uint32_t where_full(Words a) { return _mm512_cmpeq_epi64_mask((__m512i)a, _mm512_set1_epi64(-1)); }
inline Words ones_at(uint32_t mask) { return (Words)_mm512_maskz_set1_epi64(mask, 1); }
inline Words count_ones(Words words) { return (Words)_mm512_popcnt_epi64((__m512i)words); }
inline uint64_t sum_of(Words words) { return _mm512_reduce_add_epi64((__m512i)words); }
inline Ints counting_from(int32_t first) { return first + Ints{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; }
inline uint32_t where_equal(Ints a, int32_t b) { return _mm512_cmpeq_epi32_mask((__m512i)a, _mm512_set1_epi32(b)); }
inline uint64_t sum_of_bytes(Bytes bytes) { return sum_of((Words)_mm512_sad_epu8((__m512i)bytes, __m512i{})); }
inline Ints look_up(const int32_t* table, int32_t size, Ints indices) {
    const Ints* vectors = (const Ints*)table;
    if (size <= 32) return __builtin_shuffle(vectors[0], vectors[1], indices);
    return (Ints)_mm512_i32gather_epi32((__m512i)indices, table, 4);
}
inline Ints packed(Ints ints, uint32_t mask) { return (Ints)_mm512_mask_compress_epi32((__m512i)ints, mask, (__m512i)ints); }
inline Ints ones_from(uint32_t bits, Ints positions) {
    return (Ints)_mm512_popcnt_epi32(_mm512_srlv_epi32(_mm512_set1_epi32(bits), (__m512i)positions));
}

#else

inline uint32_t where_less(Words a, Words b) { return _mm256_movemask_pd((__m256d)(a < b)); }
inline uint32_t where_full(Words a) { return _mm256_movemask_pd((__m256d)(a == ~0ULL)); }
inline Words ones_at(uint32_t mask) { return (Words{} + mask) >> Words{0, 1, 2, 3} & 1; }
inline __m256i count_ones_in_bytes(Bytes bytes) {
    __m256i of_half_byte = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m256i low = _mm256_shuffle_epi8(of_half_byte, (__m256i)(bytes & 15));
    __m256i high = _mm256_shuffle_epi8(of_half_byte, (__m256i)(bytes >> 4));
    return _mm256_add_epi8(low, high);
}
inline Words count_ones(Words words) { return (Words)_mm256_sad_epu8(count_ones_in_bytes((Bytes)words), __m256i{}); }
inline uint64_t sum_of(Words words) { return words[0] + words[1] + words[2] + words[3]; }
inline Ints counting_from(int32_t first) { return first + Ints{0, 1, 2, 3, 4, 5, 6, 7}; }
inline uint32_t where_equal(Ints a, int32_t b) { return _mm256_movemask_ps((__m256)(a == b)); }
inline uint64_t sum_of_bytes(Bytes bytes) { return sum_of((Words)_mm256_sad_epu8((__m256i)bytes, __m256i{})); }
inline Ints look_up(const int32_t* table, int32_t size, Ints indices) {
    const Ints* vectors = (const Ints*)table;
    if (size <= 8) return __builtin_shuffle(vectors[0], indices);
    if (size <= 16) return __builtin_shuffle(vectors[0], vectors[1], indices);
    return (Ints)_mm256_i32gather_epi32(table, (__m256i)indices, 4);
}
inline Ints packed(Ints ints, uint32_t mask) {
    uint64_t byte_mask = _pdep_u64(mask, 0x0101010101010101) * 0xFF;
    __m128i order = _mm_cvtsi64_si128(_pext_u64(0x0706050403020100, byte_mask));
    return (Ints)_mm256_permutevar8x32_epi32((__m256i)ints, _mm256_cvtepu8_epi32(order));
}
inline Ints ones_from(uint32_t bits, Ints positions) {
    __m256i in_bytes = count_ones_in_bytes((Bytes)_mm256_srlv_epi32(_mm256_set1_epi32(bits), (__m256i)positions));
    return (Ints)_mm256_madd_epi16(_mm256_maddubs_epi16(in_bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1));
}

#endif

inline Ints load_first(const int32_t* numbers, int32_t n) { return *(const Ints*)numbers & (counting_from(0) < n); }

// A word passes a carry on if it overflows, or if it is full and takes one in. With a bit for each word, that
// is itself an addition.
inline Words add_words(Words a, Words b, uint64_t* carry) {
    Words sums = a + b;
    uint64_t full = where_full(sums);
    uint64_t carried = full + (2 * where_less(sums, a) + *carry);
    *carry = carried >> (FARPAM_VECTOR_SIZE / 8);
    return sums + ones_at(carried ^ full);
}

}

#endif
