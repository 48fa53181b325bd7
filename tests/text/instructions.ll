; Every instruction, with its flags.
@early = global [2 x ptr] [ptr blockaddress(@flow, %far), ptr blockaddress(@flow, %"a b")]

define i32 @arithmetic(i32 %a, i32, float %x, <2 x i32> %v) {
  %2 = add nsw nuw i32 %a, %0
  sub nuw i32 %2, 1
  %10 = mul i32 %3, -7
  %q = udiv exact i32 %10, 2
  %q.s = sdiv i32 %q, %a
  %r = urem i32 %q.s, 3
  %r-s = srem i32 %r, 3
  %$l = shl nsw i32 %r-s, 1
  %"1" = lshr exact i32 %$l, 1
  %h = ashr i32 %"1", 1
  %and = and <2 x i32> %v, <i32 1, i32 2>
  %or = or disjoint i32 %h, 8
  %xor = xor i32 %or, -1
  %n = fneg nnan float %x
  %f1 = fadd fast float %n, 1.0
  %f2 = fsub ninf nsz float %f1, %x
  %f3 = fmul arcp contract float %f2, %x
  %f4 = fdiv afn reassoc float %f3, %x
  %f5 = frem float %f4, %x
  %c = icmp samesign ugt i32 %a, 0
  %cv = icmp sle <2 x i32> %v, zeroinitializer
  %fc = fcmp nnan ugt float %x, %f5
  %always = fcmp true float %x, %x
  %s = select nsz i1 %c, float %x, float 0.0
  %frozen = freeze i32 %xor
  ret i32 %frozen
}

define void @conversions(i64 %i, double %d, ptr %p, <4 x i8> %v, { i8, [2 x i16] } %s) {
  %t = trunc nuw nsw i64 %i to i8
  %z = zext nneg i8 %t to i32
  %e = sext i8 %t to i128
  %ft = fptrunc contract double %d to half
  %fe = fpext double %d to fp128
  %fu = fptoui double %d to i32
  %fs = fptosi double %d to i32
  %uf = uitofp nneg i64 %i to float
  %sf = sitofp i64 %i to x86_fp80
  %pi = ptrtoint ptr %p to i64
  %pa = ptrtoaddr ptr %p to i64
  %ip = inttoptr i64 %i to ptr
  %b = bitcast <4 x i8> %v to i32
  %as = addrspacecast ptr %p to ptr addrspace(2)
  %lane = extractelement <4 x i8> %v, i64 %i
  %with = insertelement <4 x i8> %v, i8 %lane, i32 0
  %two = shufflevector <4 x i8> %with, <4 x i8> poison, <2 x i32> <i32 3, i32 poison>
  %member = extractvalue { i8, [2 x i16] } %s, 1, 0, !note !0
  %whole = insertvalue { i8, [2 x i16] } %s, i16 %member, 1, 1
  %next = va_arg ptr %p, double
  ret void
}

define void @memory(ptr %p, i64 %n, <2 x i64> %offsets) {
  %plain = alloca i32
  %array = alloca [4 x i8], i64 %n, align 16
  %other = alloca i8, align 1, addrspace(5), !note !0
  %error = alloca swifterror ptr
  %a = load i32, ptr %p
  %b = load volatile i32, ptr %p, align 1, !note !0, !nontemporal !1
  %c = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4
  %d = load i8,ptr addrspace(5)%other,align 16,!note !0
  store i32 %a, ptr %plain, !note !1
  store atomic i32 %b, ptr %p unordered, align 4
  fence syncscope("agent") seq_cst
  %pair = cmpxchg weak volatile ptr %p, i32 %a, i32 %b acq_rel monotonic, align 8
  %old = atomicrmw volatile umax ptr %p, i32 1 release
  %sum = atomicrmw fadd ptr %p, double 1.0 monotonic, align 8
  %field = getelementptr inbounds nuw { i8, [4 x i32] }, ptr %p, i64 %n, i32 1, i8 2
  %same = getelementptr nusw i8, ptr %p, !note !0
  %many = getelementptr i8, ptr %p, <2 x i64> %offsets
  %first = extractelement <2 x ptr> %many, i32 0
  ret void
}

define i32 @flow(i32 %x, ptr %where) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ], !note !0
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %x
  br i1 %done, label %0, label %loop, !llvm.loop !2
0:
  store ptr blockaddress(@flow, %1), ptr %where
  switch i32 %x, label %far [ i32 1, label %"a b"
                              i32 -2, label %1 ]
"a b":
  indirectbr ptr %where, [label %far, label %"a b", label %1]
far:
  callbr void asm sideeffect "jmp ${0:l}", "!i"() to label %1 [label %load]
  ret i32 %i
load:
  unreachable
}

@late = global ptr blockaddress(@flow, %load)

declare i32 @printf(ptr, ...)
declare float @callee(float)
declare i32 @personality(...)

define float @calls(ptr %f, ptr addrspace(1) %far) {
  %a = call i32 (ptr, ...) @printf(ptr noundef nonnull %f, i32 noundef 1, double 2.0) #0
  %b = tail call fast fastcc noundef float %f(float inreg 1.0) nounwind "key"="value"
  %c = notail call float @callee(float %b) cold #0 [ "first"(i32 1, ptr %f), "empty"() ]
  call addrspace(1) void %far()
  %d = call i32 asm alignstack inteldialect unwind "mov $0, 1\0A", "=r,~{flags}"()
  %e = call i64 @llvm.read_register.i64(metadata !3)
  %g = call float @llvm.experimental.constrained.sqrt.f32(float %c, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret float %c
}

define i32 @forward(ptr %format, ...) {
  %result = musttail call i32 (ptr, ...) @printf(ptr %format, ...)
  ret i32 %result
}

define void @exceptions() personality ptr @personality {
  %x = invoke float @callee(float 0.0) #0 to label %fine unwind label %pad
fine:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @late]
  resume { ptr, i32 } %caught
}

define void @funclets() personality ptr @personality {
  invoke void @exceptions() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  call void @exceptions() [ "funclet"(token %catch) ]
  catchret from %catch to label %done
cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind label %outer
outer:
  %last = catchswitch within none [label %final] unwind to caller
final:
  %any = catchpad within %last []
  invoke void @exceptions() [ "funclet"(token %any) ] to label %stop unwind label %inner
inner:
  %nested = cleanuppad within %any []
  cleanupret from %nested unwind to caller
stop:
  unreachable
done:
  ret void
}

attributes #0 = { nobuiltin }

!0 = !{}
!1 = !{i32 1}
!2 = distinct !{!2}
!3 = !{!"rsp"}
