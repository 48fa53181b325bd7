; Globals with every property, attributes, calling conventions, and what is skipped.
source_filename = "dir\5Cfile.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"
module asm "marker:\0A\09ret"

$shared = comdat any
$"other name" = comdat largest

@0 = private unnamed_addr constant i8 1
@5 = internal local_unnamed_addr global ptr @0
@"5" = available_externally global ptr @5
@"needs\01quotes" = linkonce hidden global i32 0
@shared = linkonce_odr protected global i32 0, comdat, align 4294967296
@weak = weak dso_local global i32 0, section ".data.w", partition "part", comdat($"other name")
@odr = weak_odr dllexport global i32 0, code_model "large", comdat($late)
@common = common dso_preemptable default global i32 0
@llvm.used = appending global [1 x ptr] [ptr @weak], section "llvm.metadata"
@maybe = extern_weak hidden global i32
@imported = external dllimport global i32
@general = thread_local global i32 0
@local = thread_local(localdynamic) global i32 0
@initial = external thread_local(initialexec) global i32
@exec = thread_local(localexec) externally_initialized global i32 0
@tagged = global i32 0, no_sanitize_address, no_sanitize_hwaddress, sanitize_address_dyninit, !type !0, !type !1 #1
$late = comdat nodeduplicate

@second = weak unnamed_addr alias i32, ptr @odr, partition "part"
@inside = alias i8, getelementptr (i8, ptr @odr, i64 1)
@chosen = ifunc void (), ptr @resolve

/* A comment
   of two lines. */
define internal ptr @resolve() align 32 {
  ret ptr @everything
}

define linkonce_odr hidden fastcc void @everything() unnamed_addr nounwind #0 #1 section ".text.e"
    partition "part" comdat($shared) align 16 gc "shadow-stack" prefix i32 1 prologue i8 144
    personality ptr @resolve !type !0 {
  ret void
}

declare !type !1 extern_weak void @parameters(
    ptr sret({ i64, i64 }) dead_on_unwind writable, ptr byval([2 x i32]) align(4), i8 signext inreg,
    i16 zeroext range(i16 -1, 10), ptr captures(address, ret: provenance) initializes((0,4),(8,12)),
    float nofpclass(nan inf), ptr nocapture readonly dereferenceable_or_null(4) "key"="value", ...)
declare noundef nonnull align 8 dereferenceable(16) ptr @allocate(i64, i64 allocalign) allocsize(0, 1) allockind("alloc,zeroed")
declare void @effects() memory(read, argmem: readwrite) uwtable(sync) alignstack(16) vscale_range(1,16)
declare cc 11 void @by_number()
declare cc1023 void @by_joined_number()
declare ccc void @plain() addrspace(1)
declare x86_64_sysvcc void @system_v()
declare preserve_nonecc void @preserving()
declare aarch64_sme_preservemost_from_x2 void @long_name()
declare riscv_vls_cc(256) void @with_length()

attributes #0 = { noinline uwtable alignstack=8 "frame-pointer"="all" "bare" }
attributes #1 = { "bss-section"="zeros" }

uselistorder ptr @odr, { 1, 0 }

!0 = !{i64 0, !"first"}
!1 = !{i64 8, !"second"}
