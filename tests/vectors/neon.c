// The functions of arm_neon.h and arm_acle.h, as cases for driver.c.
#include <arm_acle.h>
#include <arm_neon.h>

// F(kind of lane, its suffix, its bytes, is float, lanes in 64 bits, lanes in 128, ...)
#define S8(F, ...) F(int8, s8, 1, 0, 8, 16, __VA_ARGS__)
#define S16(F, ...) F(int16, s16, 2, 0, 4, 8, __VA_ARGS__)
#define S32(F, ...) F(int32, s32, 4, 0, 2, 4, __VA_ARGS__)
#define S64(F, ...) F(int64, s64, 8, 0, 1, 2, __VA_ARGS__)
#define U8(F, ...) F(uint8, u8, 1, 0, 8, 16, __VA_ARGS__)
#define U16(F, ...) F(uint16, u16, 2, 0, 4, 8, __VA_ARGS__)
#define U32(F, ...) F(uint32, u32, 4, 0, 2, 4, __VA_ARGS__)
#define U64(F, ...) F(uint64, u64, 8, 0, 1, 2, __VA_ARGS__)
#define F32(F, ...) F(float32, f32, 4, 1, 2, 4, __VA_ARGS__)
#define F64(F, ...) F(float64, f64, 8, 1, 1, 2, __VA_ARGS__)
#define MIDDLE(...) S16(__VA_ARGS__) S32(__VA_ARGS__)
#define NARROW(...) S8(__VA_ARGS__) U8(__VA_ARGS__) S32(__VA_ARGS__) U16(__VA_ARGS__)
#define SIGNED(...) S16(__VA_ARGS__) S64(__VA_ARGS__)
#define INTEGERS(...) U8(__VA_ARGS__) U32(__VA_ARGS__) SIGNED(__VA_ARGS__)
#define WIDE(...) U16(__VA_ARGS__) S32(__VA_ARGS__) U64(__VA_ARGS__)
#define FLOATS(...) F32(__VA_ARGS__) F64(__VA_ARGS__)

// The sources fill 64 bits; 128 bits; and 128 bits, for a function whose name has no q.
#define D(lane, end, bytes, real, few, many, name, ...) X(name##_##end, bytes, real, lane##x##few##_t, v##name##_##end(__VA_ARGS__))
#define Q(lane, end, bytes, real, few, many, name, ...) X(name##q_##end, bytes, real, lane##x##many##_t, v##name##q_##end(__VA_ARGS__))
#define W(lane, end, bytes, real, few, many, name, ...) X(name##_##end, bytes, real, lane##x##many##_t, v##name##_##end(__VA_ARGS__))
#define DQ(...) D(__VA_ARGS__) Q(__VA_ARGS__)
#define DQ_N(lane, end, bytes, real, few, many, name, ...) \
  D(lane, n_##end, bytes, real, few, many, name, __VA_ARGS__) Q(lane, n_##end, bytes, real, few, many, name, __VA_ARGS__)
#define LONG(lane, end, bytes, real, few, many, name, ...) \
  D(lane, end, bytes, real, few, many, name, __VA_ARGS__) W(lane, end, bytes, real, few, many, name##_high, __VA_ARGS__)
#define SUMS(lane, end, bytes, real, few, many, name) X(name##_##end, bytes, 0, lane##x##many##_t, v##name##_##end(vmovl_high_##end(c), vget_low_##end(a), vget_low_##end(b)))
#define STRUCTURES(lane, end, bytes, real, few, many, n) \
  X(ld##n##q_##end, bytes, real, lane##x##many##x##n##_t, vld##n##q_##end(pa)) \
  X(ld##n##_##end, bytes, real, lane##x##few##x##n##_t, vld##n##_##end(pa)) \
  X(st##n##q_##end, bytes, real, lane##x##many##x##n##_t, (vst##n##q_##end((void*)&b, a), b)) \
  X(st##n##_##end, bytes, real, lane##x##few##x##n##_t, (vst##n##_##end((void*)&b, a), b)) \
  X(ld1x##n##_##end, bytes, real, lane##x##many##x##n##_t, (vst1q_##end##_x##n((void*)&b, vld1q_##end##_x##n(pa)), b)) \
  X(ld##n##_dup_##end, bytes, real, lane##x##many##x##n##_t, vld##n##q_dup_##end(pa)) \
  X(ld##n##_lane_##end, bytes, real, lane##x##many##x##n##_t, (vst##n##q_lane_##end((void*)&c, a, 0), vld##n##q_lane_##end((void*)&c, b, 1)))
#define TABLES(n) \
  X(qtbl##n, 1, 0, uint8x16x##n##_t, vqtbl##n##q_u8(a, b.val[0] & 127)) \
  X(qtbx##n, 1, 0, uint8x16x##n##_t, vqtbx##n##_u8(vget_low_u8(c.val[0]), a, vget_high_u8(b.val[0] & 127))) \
  X(tbl##n, 1, 0, uint8x8x##n##_t, vtbl##n##_u8(a, b.val[0] & 63))
#define SCALAR(name, type, ...) X(name, sizeof(type), 0, type, name(__VA_ARGS__))

#define ALL \
  INTEGERS(DQ, qadd, a, b) INTEGERS(DQ, qsub, a, b) INTEGERS(DQ, tst, a, b) INTEGERS(DQ, bsl, a, b, c) \
  INTEGERS(DQ, shl, a, b) INTEGERS(DQ, qshl, a, b) INTEGERS(DQ, rshl, a, b) INTEGERS(DQ, qrshl, a, b) \
  INTEGERS(DQ_N, rshr, a, 3) INTEGERS(DQ_N, sra, a, b, 2) INTEGERS(DQ_N, rsra, a, b, 5) INTEGERS(DQ_N, qshl, a, 3) \
  INTEGERS(DQ_N, sli, a, b, 3) INTEGERS(DQ_N, sri, a, b, 8) SIGNED(DQ_N, qshlu, a, 2) \
  SIGNED(DQ, abs, a) SIGNED(DQ, qabs, a) SIGNED(DQ, qneg, a) SIGNED(DQ, uqadd, a, b) U8(DQ, sqadd, a, b) \
  NARROW(DQ, hadd, a, b) NARROW(DQ, rhadd, a, b) NARROW(DQ, hsub, a, b) NARROW(DQ, abd, a, b) NARROW(DQ, aba, a, b, c) \
  NARROW(DQ, max, a, b) NARROW(DQ, min, a, b) NARROW(DQ, pmax, a, b) NARROW(DQ, pmin, a, b) NARROW(DQ, padd, a, b) \
  NARROW(DQ, mla, a, b, c) NARROW(DQ, mls, a, b, c) NARROW(DQ, clz, a) NARROW(DQ, cls, a) NARROW(DQ, paddl, a) \
  NARROW(DQ, addv, a) NARROW(DQ, maxv, a) NARROW(DQ, minv, a) NARROW(DQ, addlv, a) U64(Q, addv, a) U64(Q, padd, a, b) \
  NARROW(DQ, zip, a, b) NARROW(DQ, uzp, a, b) NARROW(DQ, trn, a, b) NARROW(DQ, rev64, a) NARROW(DQ, ext, a, b, 1) \
  NARROW(LONG, mull, a, b) NARROW(LONG, addl, a, b) NARROW(LONG, subl, a, b) NARROW(LONG, abdl, a, b) NARROW(LONG, movl, a) \
  NARROW(SUMS, mlal) NARROW(SUMS, mlsl) NARROW(SUMS, abal) NARROW(D, shll_n, a, 3) U8(DQ, cnt, a) U8(DQ, rbit, a) \
  X(padal, 1, 0, uint8x16_t, vpadalq_u8((uint16x8_t)a, b)) X(addw, 1, 0, int8x16_t, vsubw_high_s8(vaddw_s8((int16x8_t)a, vget_low_s8(b)), c)) \
  MIDDLE(DQ, qdmulh, a, b) MIDDLE(DQ, qrdmulh, a, b) MIDDLE(DQ, qrdmlah, a, b, c) MIDDLE(LONG, qdmull, a, b) MIDDLE(SUMS, qdmlal) \
  MIDDLE(D, qdmulh_lane, a, b, 1) MIDDLE(W, qrdmulhq_laneq, a, b, 3) MIDDLE(D, mull_lane, a, b, 1) \
  WIDE(W, movn, a) WIDE(W, qmovn, a) WIDE(W, addhn, a, b) WIDE(W, raddhn, a, b) WIDE(W, rsubhn, a, b) SIGNED(W, qmovun, a) \
  WIDE(W, shrn_n, a, 3) WIDE(W, rshrn_n, a, 8) WIDE(W, qshrn_n, a, 1) WIDE(W, qrshrn_n, a, 4) \
  SIGNED(W, qshrun_n, a, 2) SIGNED(W, qrshrun_n, a, 7) U32(DQ, recpe, a) U32(DQ, rsqrte, a) \
  FLOATS(DQ, abd, a, b) FLOATS(DQ, max, a, b) FLOATS(DQ, minnm, a, b) FLOATS(DQ, mulx, a, b) FLOATS(DQ, fma, a, b, c) FLOATS(DQ, fms, a, b, c) \
  FLOATS(DQ, recpe, a) FLOATS(DQ, recps, a, b) FLOATS(DQ, rsqrte, a) FLOATS(DQ, rsqrts, a, b) FLOATS(DQ, sqrt, a) \
  FLOATS(DQ, rndn, a) FLOATS(DQ, rnda, a) FLOATS(DQ, cage, a, b) FLOATS(DQ, calt, a, b) \
  FLOATS(Q, padd, a, b) FLOATS(Q, pmax, a, b) FLOATS(Q, pminnm, a, b) F32(D, padd, a, b) F32(D, addv, a) \
  FLOATS(Q, addv, a) FLOATS(Q, maxv, a) FLOATS(Q, minnmv, a) F32(W, fmaq_laneq, a, b, c, 2) F64(W, cvtx_f32, a) \
  F32(W, cvtq_s32, a) F32(W, cvtnq_u32, a) F32(D, cvta_s32, a) F64(W, cvtmq_s64, a) F64(D, cvtp_u64, a) F32(W, cvtq_n_s32, a, 5) \
  S32(W, cvtq_n_f32, a, 7) U64(W, cvtq_n_f64, a, 20) X(half, 4, 1, float32x4_t, vcvt_f32_f16(vcvt_f16_f32(a))) \
  U8(STRUCTURES, 2) U8(STRUCTURES, 3) U8(STRUCTURES, 4) S16(STRUCTURES, 3) F32(STRUCTURES, 2) F32(STRUCTURES, 4) U64(STRUCTURES, 3) \
  TABLES(2) TABLES(3) TABLES(4) U8(Q, qtbl1, a, b & 31) U8(Q, qtbx1, c, a, b & 31) U8(D, tbl1, a, b & 15) \
  X(dot, 1, 0, uint8x16_t, vdotq_u32((uint32x4_t)a, b, c)) X(signed_dot, 1, 0, int8x8_t, vdot_s32((int32x2_t)a, b, c)) \
  X(pmul, 1, 0, poly8x16_t, vmulq_p8(a, b)) X(pmull, 1, 0, poly8x8_t, vmull_p8(a, b)) SCALAR(vmull_p64, poly64_t, a, b) \
  U8(Q, aese, a, b) U8(Q, aesd, a, b) U8(Q, aesmc, a) U8(Q, aesimc, a) \
  U32(Q, sha1c, a, b[0], c) U32(Q, sha1p, a, b[1], c) U32(Q, sha1m, a, b[2], c) U32(Q, sha1su0, a, b, c) U32(Q, sha1su1, a, b) \
  U32(Q, sha256h, a, b, c) U32(Q, sha256h2, a, b, c) U32(Q, sha256su0, a, b) U32(Q, sha256su1, a, b, c) SCALAR(vsha1h_u32, uint32_t, a) \
  SCALAR(vqadds_s32, int32_t, a, b) SCALAR(vqsubb_u8, uint8_t, a, b) SCALAR(vqmovnd_s64, int64_t, a) SCALAR(vqdmulls_s32, int32_t, a, b) \
  SCALAR(vqshrnd_n_u64, uint64_t, a, 9) SCALAR(vrshld_s64, int64_t, a, b) X(cvtns, 4, 1, float, vcvtns_s32_f32(a)) \
  X(abds, 4, 1, float, vabds_f32(a, b)) X(recpes, 4, 1, float, vrecpes_f32(a)) X(caged, 8, 1, double, vcaged_f64(a, b)) \
  SCALAR(__crc32b, uint32_t, a, b) SCALAR(__crc32h, uint32_t, a, b) SCALAR(__crc32w, uint32_t, a, b) SCALAR(__crc32d, uint64_t, a, b) \
  SCALAR(__crc32cb, uint32_t, a, b) SCALAR(__crc32cd, uint64_t, a, b) SCALAR(__cls, uint32_t, a) SCALAR(__clsll, uint64_t, a) \
  X(hints, 4, 0, int, (__yield(), __sev(), __dmb(11), __dsb(15), __isb(15), __pld(pa), __plix(1, 0, pb), a))

#include "cases.inc"
