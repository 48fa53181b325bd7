// The functions of immintrin.h that become llvm.x86 intrinsics, as cases for driver.c.
#include <immintrin.h>

#define I(name, ...) X(name, 2, 0, __m128i, _mm_##name(__VA_ARGS__))
#define S(name, ...) X(name, 4, 1, __m128, _mm_##name(__VA_ARGS__))
#define D(name, ...) X(name, 8, 1, __m128d, _mm_##name(__VA_ARGS__))
#define SCALAR(name, type, ...) X(name, sizeof(type), 0, type, _##name(__VA_ARGS__))
#ifdef __AVX2__
#define WIDE(...) X(__VA_ARGS__)
#else
#define WIDE(...)
#endif
#define WI(name, ...) WIDE(wide_##name, 2, 0, __m256i, _mm256_##name(__VA_ARGS__))
#define WS(name, ...) WIDE(wide_##name, 4, 1, __m256, _mm256_##name(__VA_ARGS__))
#define WD(name, ...) WIDE(wide_##name, 8, 1, __m256d, _mm256_##name(__VA_ARGS__))
#define II(...) I(__VA_ARGS__) WI(__VA_ARGS__)
#define SS(...) S(__VA_ARGS__) WS(__VA_ARGS__)
#define DD(...) D(__VA_ARGS__) WD(__VA_ARGS__)
#define FLOATS(name, ...) SS(name##_ps, __VA_ARGS__) DD(name##_pd, __VA_ARGS__)
#define SCALARS(name, ...) S(name##_ss, __VA_ARGS__) D(name##_sd, __VA_ARGS__)
#define SMALL _mm_cvtsi32_si128(b[0] & 31)
#define SHIFTS(size) \
  II(slli_epi##size, a, b[0] & 63) II(srli_epi##size, a, 3) II(sll_epi##size, a, SMALL) II(srl_epi##size, a, SMALL)

#define ALL \
  SHIFTS(16) SHIFTS(32) SHIFTS(64) II(srai_epi16, a, 200) II(srai_epi32, a, b[0]) II(sra_epi16, a, SMALL) \
  II(sra_epi32, a, SMALL) WI(sllv_epi32, a, b) WI(sllv_epi64, a, b & 127) WI(srlv_epi32, a, b) \
  WI(srlv_epi64, a, b & 127) WI(srav_epi32, a, b) II(avg_epu8, a, b) II(avg_epu16, a, b) \
  II(madd_epi16, a, b) II(maddubs_epi16, a, b) II(mulhi_epi16, a, b) II(mulhi_epu16, a, b) \
  II(mulhrs_epi16, a, b) II(mul_epu32, a, b) II(mul_epi32, a, b) II(sad_epu8, a, b) II(mpsadbw_epu8, a, b, 5) \
  I(minpos_epu16, a) II(sign_epi8, a, b) II(sign_epi16, a, b) II(sign_epi32, a, b) \
  II(hadd_epi16, a, b) II(hadd_epi32, a, b) II(hadds_epi16, a, b) II(hsub_epi16, a, b) \
  II(hsub_epi32, a, b) II(hsubs_epi16, a, b) II(packs_epi16, a, b) II(packs_epi32, a, b) \
  II(packus_epi16, a, b) II(packus_epi32, a, b) II(shuffle_epi8, a, b) II(alignr_epi8, a, b, 5) \
  II(blendv_epi8, a, b, c) II(movemask_epi8, a) WI(permutevar8x32_epi32, a, b) \
  WS(permutevar8x32_ps, a, (__m256i)b >> 20) WS(permutevar_ps, a, (__m256i)b >> 20) \
  WD(permutevar_pd, a, (__m256i)b >> 50) WI(permute2x128_si256, a, b, 0x13) S(insert_ps, a, b, 0x92) \
  FLOATS(blendv, a, b, c) FLOATS(movemask, a) FLOATS(min, a, b) FLOATS(max, a, b) FLOATS(round, a, 9) \
  FLOATS(hadd, a, b) FLOATS(hsub, a, b) FLOATS(addsub, a, b) WS(cmp_ps, a, b, _CMP_NEQ_OQ) \
  WD(cmp_pd, a, b, _CMP_GE_OQ) SCALARS(min, a, b) SCALARS(max, a, b) SCALARS(cmplt, a, b) \
  SCALARS(round, a, b, 10) SCALARS(comieq, a, b) SCALARS(comineq, a, b) SCALARS(comilt, a, b) \
  SCALARS(ucomige, a, b) SS(dp_ps, a, b, 0x73) D(dp_pd, a, b, 0x31) SS(rcp_ps, a) SS(rsqrt_ps, a) \
  S(rcp_ss, a) S(rsqrt_ss, a) WS(fmaddsub_ps, a, b, c) WD(fmsubadd_pd, a, b, c) WS(fnmadd_ps, a, b, c) \
  SS(cvtps_epi32, a) SS(cvttps_epi32, a) DD(cvtpd_epi32, a) DD(cvttpd_epi32, a) \
  X(cvtpd_ps, 8, 1, __m128d, _mm_cvtps_pd(_mm_cvtpd_ps(a))) WIDE(wide_cvtpd_ps, 8, 1, __m256d, _mm256_cvtps_pd(_mm256_cvtpd_ps(a))) \
  WS(cvtps_ph, a, 3) S(cvtss_si32, a) S(cvtss_si64, a) S(cvttss_si32, a) D(cvtsd_si32, a) D(cvttsd_si64, a) \
  I(testz_si128, a, b & c & 1) I(testc_si128, a | 3, b & 7) I(testnzc_si128, a, b & 3) WI(testz_si256, a, b & 1) \
  WS(testc_ps, a, b) WD(testz_pd, a, b) WI(maskload_epi32, pb, a) WD(maskload_pd, pb, (__m256i)a) \
  WIDE(maskstore, 4, 0, __m256i, (_mm256_maskstore_epi64(pc, a, b), _mm256_loadu_si256(pc))) \
  WI(i32gather_epi32, pb, a & 0x700000007, 4) WI(i64gather_epi32, pb, a & 3, 8) \
  WI(mask_i64gather_epi64, c, pb, a & 15, b, 1) \
  WIDE(two_lanes, 2, 0, __m128i, _mm_i64gather_epi32(pb, a & 3, 4)) \
  I(aesenc_si128, a, b) I(aesenclast_si128, a, b) I(aesdec_si128, a, b) I(aesdeclast_si128, a, b) \
  I(aesimc_si128, a) I(aeskeygenassist_si128, a, 27) I(clmulepi64_si128, a, b, 16) \
  SCALAR(mm_crc32_u8, unsigned, a, b) SCALAR(mm_crc32_u16, unsigned, a, b) SCALAR(mm_crc32_u32, unsigned, a, b) \
  SCALAR(mm_crc32_u64, unsigned long long, a, b) SCALAR(addcarry_u64, unsigned long long, c, a, b, &c) \
  X(subborrow, 4, 0, unsigned, (a = _subborrow_u32(c, a, b, &c), a + c)) \
  X(mxcsr, 4, 0, unsigned, (_mm_setcsr(_mm_getcsr()), _mm_clflush(pa), _mm_pause(), _mm_getcsr() >> 6)) \
  WIDE(pdep, 8, 0, long long, _pdep_u64(a, b)) WIDE(pext, 4, 0, int, _pext_u32(a, b)) \
  WIDE(bzhi, 4, 0, int, _bzhi_u32(a, b & 63)) WIDE(bextr, 8, 0, long long, _bextr_u64(a, b & 63, c & 63))

#include "cases.inc"
