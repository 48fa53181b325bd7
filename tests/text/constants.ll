; Every type, constant and constant expression.
%pair = type { i32, %inner }
%inner = type <{ i8, ptr }>
%"with space" = type { [2 x %pair], {} }
%0 = type { float }
%hidden = type opaque
%word = type i64
%lanes = type <4 x i32>

@target = global [4 x i32] [i32 1, i32 -2, i32 33554432, i32 -2147483648]
@bits = global { i1, i1, i7, i8, %word } { i1 true, i1 0, i7 -64, i8 255, i64 18446744073709551615 }
@digits = global [5 x i64] [i64 9999, i64 12345, i64 12345678, i64 -123456789, i64 0007]
@wide = global [3 x i128] [i128 -170141183460469231731687303715884105728, i128 10000000000000000000, i128 -1]
@odd = global i200 803469022129495137770981046170581301261101496891396417650687
@hexadecimal = global [3 x i32] [i32 u0xFF00, i32 s0x7F, i32 s0x0]
@doubles = global [8 x double] [double 1.5, double -0.0, double 1.0e+300, double 0.1, double 1.234567,
                                double 0x7FF0000000000001, double 0x1, double +2.]
@extremes = global [2 x double] [double 1.0e999, double -1.0e-999]
@floats = global [5 x float] [float 0.25, float 0x3FB99999A0000000, float 0x36A0000000000000,
                              float 0x7FF4000000000000, float 0xFFF0000000000000]
@halves = global [4 x half] [half 1.0, half 0xH7C01, half 65504.0, half 0x3E70000000000000]
@brain = global [2 x bfloat] [bfloat 0xR3F80, bfloat -2.0]
@extended = global x86_fp80 0xK4000C90FDAA22168C235
@quad = global fp128 0xL00000000000000014000800000000000
@paired = global ppc_fp128 0xM3FF00000000000000000000000000000
@text = constant [9 x i8] c"a\00\22\\\FFb; c"
@bytes = constant [2 x i8] [i8 104, i8 105]
@nothing = global [0 x i8] zeroinitializer
@nested = global %pair { i32 1, %inner <{ i8 2, ptr @nested }> }
@quoted = global %"with space" { [2 x %pair] [%pair undef, %pair poison], {} {} }
@numbered = global %0 { float 1.0 }
@unknown = external global %hidden
@vector = global %lanes <i32 1, i32 undef, i32 poison, i32 4>
@splat = global <4 x float> splat (float 2.0)
@pointers = global <2 x ptr> <ptr @target, ptr null>
@far = addrspace(3) global ptr addrspace(1) null

@element = global ptr getelementptr inbounds nuw ([4 x i32], ptr @target, i64 0, i64 2)
@ranged = global ptr getelementptr nusw inrange(-4, 8) (i8, ptr @target, i64 4)
@spread = global <2 x ptr> getelementptr (i8, ptr @target, <2 x i64> <i64 1, i64 2>)
@distance = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @element to i64), i64 ptrtoint (ptr @target to i64)) to i32)
@mixed = global i64 xor (i64 add nuw (i64 ptrtoaddr (ptr @target to i64), i64 1), i64 7)
@address = global ptr inttoptr (i64 4096 to ptr)
@near = global ptr addrspacecast (ptr addrspace(3) @far to ptr)
@lane = global i32 extractelement (<2 x i32> bitcast (i64 ptrtoint (ptr @target to i64) to <2 x i32>), i32 1)
@inserted = global <2 x i32> insertelement (<2 x i32> zeroinitializer, i32 1, i64 ptrtoint (ptr @target to i64))
@shuffled = global <1 x i32> shufflevector (<2 x i32> <i32 5, i32 6>, <2 x i32> poison, <1 x i32> <i32 1>)
@equivalent = global ptr dso_local_equivalent @scalable
@unchecked = global ptr no_cfi @scalable
@signed = global ptr ptrauth (ptr @target, i32 2, i64 1234, ptr @signed)

declare target("spirv.Image", void, i32, 1, 0) @extension(target("empty"))

define <vscale x 2 x i64> @scalable() {
  ret <vscale x 2 x i64> splat (i64 3)
}
