; What older LLVMs and llvmlite write.
%"node" = type {i32, %"node"*}

@"message" = internal constant [3 x i8] c"hi\00"
@"start" = global i8* getelementptr ([3 x i8], [3 x i8]* @"message", i32 0, i32 0)
@"cast" = global i32 (i8*, ...)* bitcast (void (%"node"**, i8 addrspace(1)*)* @"old" to i32 (i8*, ...)*)

define void @"old"(%"node"** nocapture %".1", i8 addrspace(1)* %".2") argmemonly !dbg !3
{
"entry":
  %"slot" = alloca i64
  %"bytes" = bitcast i64* %"slot" to i8*
  call void @"llvm.dbg.declare"(metadata i64* %"slot", metadata !4, metadata !DIExpression()), !dbg !5
  call void @llvm.dbg.value(metadata i64 1, metadata !6, metadata !DIExpression()), !dbg !5
  call void @llvm.lifetime.start.p0(i64 8, ptr %slot)
  call void @llvm.lifetime.start.p0(i64 8, ptr %.1)
  call void @llvm.memset.p0i8.i64(i8* %bytes, i8 0, i64 8, i32 8, i1 false)
  call void @llvm.memcpy.p0i8.p0i8.i32(i8* %bytes, i8* @message, i32 3, i32 1, i1 true)
  %zeros = call i32 @llvm.ctlz.i32(i32 8)
  %size = call i64 @llvm.objectsize.i64.p0(ptr %bytes, i1 true)
  call void @llvm.lifetime.end.p0(i64 8, ptr %bytes)
  ret void
}

declare void @"llvm.dbg.declare"(metadata %".1", metadata %".2", metadata %".3")
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.lifetime.start.p0(i64 immarg, ptr nocapture)
declare void @llvm.lifetime.end.p0(i64 immarg, ptr nocapture)
declare void @llvm.memset.p0i8.i64(i8*, i8, i64, i32, i1)
declare void @llvm.memcpy.p0i8.p0i8.i32(i8*, i8*, i32, i32, i1)
declare i32 @llvm.ctlz.i32(i32)
declare i64 @llvm.objectsize.i64.p0(ptr, i1)
declare void @pure() readnone
declare void @reads() readonly inaccessiblemem_or_argmemonly
declare void @writes() #0

attributes #0 = { writeonly }

!llvm.dbg.cu = !{ !0 }
!llvm.module.flags = !{ !2 }
!0 = distinct !DICompileUnit(emissionKind: FullDebug, file: !1, language: DW_LANG_C)
!1 = !DIFile(directory: ".", filename: "a.py")
!2 = !{ i32 2, !"Debug Info Version", i32 3 }
!3 = distinct !DISubprogram(isDefinition: true, isLocal: false, name: "old", type: !DISubroutineType(types: !{}), unit: !0)
!4 = !DILocalVariable(name: "slot", scope: !3)
!5 = !DILocation(column: 1, line: 1, scope: !3)
!6 = !DILocalVariable(name: "one", scope: !3)
