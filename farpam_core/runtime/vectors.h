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

#if FARPAM_VECTOR_SIZE > 16
#include <immintrin.h>
#endif

#define FARPAM_VECTOR __attribute__((vector_size(FARPAM_VECTOR_SIZE), aligned(1), may_alias))

namespace vectors {

typedef uint8_t Bytes FARPAM_VECTOR;
inline Bytes zero_bytes() { return Bytes{}; }
inline Bytes add_greater(Bytes totals, Bytes a, Bytes b) { return totals - (Bytes)(a > b); }

#if FARPAM_VECTOR_SIZE == 16  // Any CPU. Only bytes are worth it, and the other vectors hold one number.

typedef uint64_t Words;
typedef int32_t Ints;

inline Words count_ones(Words words) { return __builtin_popcountll(words); }
inline uint64_t sum_of(Words words) { return words; }
inline uint32_t where_any(Words words) { return words != 0; }
inline Ints counting_from(int32_t first) { return first; }
inline Ints load_first(const int32_t* numbers, int32_t) { return *numbers; }
inline uint32_t where_equal(Ints a, int32_t b) { return a == b; }
inline Ints look_up(const int32_t* table, int32_t, Ints indices) { return table[indices]; }
inline Ints packed(Ints ints, uint32_t) { return ints; }
inline Ints ones_from(uint32_t bits, Ints positions) { return __builtin_popcount(bits >> (positions & 31)); }

inline uint64_t sum_of_bytes(Bytes bytes) {
    uint64_t sum = 0;
    for (int i = 0; i < FARPAM_VECTOR_SIZE; i++) sum += bytes[i];
    return sum;
}

inline Words add_words(Words a, Words b, uint64_t* carry) {
    Words sum = a + b;
    Words total = sum + *carry;
    *carry = (sum < a) | (total < sum);
    return total;
}

#else

typedef uint64_t Words FARPAM_VECTOR;
typedef int32_t Ints FARPAM_VECTOR;

#if FARPAM_VECTOR_SIZE == 64  // AVX-512

typedef __m512i Raw;
const Ints COUNTING = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

inline uint32_t where_less(Words a, Words b) { return _mm512_cmplt_epu64_mask((Raw)a, (Raw)b); }
inline uint32_t where_full(Words a) { return _mm512_cmpeq_epi64_mask((Raw)a, _mm512_set1_epi64(-1)); }
inline uint32_t where_equal(Ints a, int32_t b) { return _mm512_cmpeq_epi32_mask((Raw)a, (Raw)(Ints{} + b)); }
inline Words ones_at(uint32_t mask) { return (Words)_mm512_maskz_set1_epi64(mask, 1); }
inline Words count_ones(Words words) { return (Words)_mm512_popcnt_epi64((Raw)words); }
inline uint64_t sum_of(Words words) { return _mm512_reduce_add_epi64((Raw)words); }
inline uint64_t sum_of_bytes(Bytes bytes) { return sum_of((Words)_mm512_sad_epu8((Raw)bytes, Raw{})); }
inline Ints packed(Ints a, uint32_t mask) { return (Ints)_mm512_mask_compress_epi32((Raw)a, mask, (Raw)a); }

inline Ints look_up(const int32_t* table, int32_t size, Ints indices) {
    const Ints* halves = (const Ints*)table;
    if (size <= 32) return (Ints)_mm512_permutex2var_epi32((Raw)halves[0], (Raw)indices, (Raw)halves[1]);
    return (Ints)_mm512_i32gather_epi32((Raw)indices, table, 4);  // several times as slow
}

inline Ints ones_from(uint32_t bits, Ints positions) {
    return (Ints)_mm512_popcnt_epi32(_mm512_srlv_epi32(_mm512_set1_epi32(bits), (Raw)positions));
}

#else  // AVX2

typedef __m256i Raw;
const Ints COUNTING = {0, 1, 2, 3, 4, 5, 6, 7};

inline Raw count_ones_in_bytes(Bytes bytes) {
    Raw table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    Raw low = _mm256_shuffle_epi8(table, (Raw)(bytes & 15));
    Raw high = _mm256_shuffle_epi8(table, (Raw)(bytes >> 4));
    return _mm256_add_epi8(low, high);
}

inline uint32_t where_less(Words a, Words b) { return _mm256_movemask_pd((__m256d)(a < b)); }
inline uint32_t where_full(Words a) { return _mm256_movemask_pd((__m256d)(a == ~0ULL)); }
inline uint32_t where_equal(Ints a, int32_t b) { return _mm256_movemask_ps((__m256)(a == b)); }
inline Words ones_at(uint32_t mask) { return (Words{} + mask) >> Words{0, 1, 2, 3} & 1; }
inline Words count_ones(Words a) { return (Words)_mm256_sad_epu8(count_ones_in_bytes((Bytes)a), Raw{}); }
inline uint64_t sum_of(Words words) { return words[0] + words[1] + words[2] + words[3]; }
inline uint64_t sum_of_bytes(Bytes bytes) { return sum_of((Words)_mm256_sad_epu8((Raw)bytes, Raw{})); }

inline Ints packed(Ints ints, uint32_t mask) {
    uint64_t byte_mask = _pdep_u64(mask, 0x0101010101010101) * 0xFF;
    __m128i order = _mm_cvtsi64_si128(_pext_u64(0x0706050403020100, byte_mask));
    return (Ints)_mm256_permutevar8x32_epi32((Raw)ints, _mm256_cvtepu8_epi32(order));
}

inline Ints look_up(const int32_t* table, int32_t size, Ints indices) {
    const Raw low = (Raw)((const Ints*)table)[0];
    const Raw high = (Raw)((const Ints*)table)[1];
    if (size <= 8) return (Ints)_mm256_permutevar8x32_epi32(low, (Raw)indices);
    if (size > 16) return (Ints)_mm256_i32gather_epi32(table, (Raw)indices, 4);  // several times as slow
    Raw from_low = _mm256_permutevar8x32_epi32(low, (Raw)indices);
    Raw from_high = _mm256_permutevar8x32_epi32(high, (Raw)indices);
    return (Ints)_mm256_blendv_epi8(from_low, from_high, (Raw)(indices > 7));
}

inline Ints ones_from(uint32_t bits, Ints positions) {
    Raw in_bytes = count_ones_in_bytes((Bytes)_mm256_srlv_epi32(_mm256_set1_epi32(bits), (Raw)positions));
    return (Ints)_mm256_madd_epi16(_mm256_maddubs_epi16(in_bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1));
}

#endif

inline uint32_t where_any(Words words) { return where_less(Words{}, words); }
inline Ints counting_from(int32_t first) { return COUNTING + first; }
inline Ints load_first(const int32_t* numbers, int32_t n) { return *(const Ints*)numbers & (COUNTING < n); }

// A word passes a carry on if it overflows, or if it is full and takes one in. With a bit for each word, that
// is itself an addition.
inline Words add_words(Words a, Words b, uint64_t* carry) {
    Words sums = a + b;
    uint64_t full = where_full(sums);
    uint64_t carried = full + (2 * where_less(sums, a) + *carry);
    *carry = carried >> (FARPAM_VECTOR_SIZE / 8);
    return sums + ones_at(carried ^ full);
}

#endif

}  // namespace vectors
