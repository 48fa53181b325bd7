; Tuples, every specialised node, and every debug record.
@counter = global i32 0, !dbg !20

define void @f(i32 %x) !dbg !5 {
  %slot = alloca i32, !DIAssignID !40
    #dbg_assign(i32 poison, !8, !DIExpression(), !40, ptr %slot, !DIExpression(), !9)
    #dbg_declare(ptr %slot, !10, !DIExpression(DW_OP_plus_uconst, 18446744073709551615), !9)
    #dbg_value(!DIArgList(i32 %x, i32 %later, i32 7), !11, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
    #dbg_value(!{}, !11, !41, !DILocation(line: 4, scope: !5))
    #dbg_label(!12, !9)
  %later = add i32 %x, 1, !dbg !DILocation(line: 3, column: 70, scope: !14), !odd\20name !{!"inline", null, !{}}
  ret void, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!kept = !{!15, !16, !17, !18, !19, !22, !23, !24, !25}
!kept = !{!26, !27, !28, !29, !30, !31, !32, !33, !34, !35, !DIExpression()}
!\31st = !{}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "a\22b", isOptimized: true, emissionKind: FullDebug, globals: !{!20}, dwoId: 12345678901234)
!1 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!5 = distinct !DISubprogram(name: "f", scope: null, file: !1, line: 1, type: !6, flags: DIFlagPrototyped|DIFlagNoReturn, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!6 = !DISubroutineType(types: !{null, !7})
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocalVariable(name: "x", arg: 1, scope: !5, type: !7)
!9 = !DILocation(line: 2, column: 3, scope: !5)
!10 = !DILocalVariable(name: "y", scope: !5, type: !7)
!11 = !DILocalVariable(name: "z", scope: !5, type: !7)
!12 = !DILabel(scope: !5, name: "top", file: !1, line: 2)
!13 = distinct !DILexicalBlock(scope: !5, file: !1, line: 3)
!14 = !DILexicalBlockFile(scope: !13, file: !1, discriminator: 2)
!15 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, elements: !{!DISubrange(count: -1, lowerBound: !DIExpression(DW_OP_constu, 1))})
!16 = !DIDerivedType(tag: DW_TAG_member, name: "bits", baseType: !7, size: 3, flags: DIFlagBitField, extraData: i64 0)
!17 = !DIEnumerator(name: "huge", value: 340282366920938463463374607431768211455, isUnsigned: true)
!18 = !DITemplateTypeParameter(name: "T", type: !7)
!19 = !DITemplateValueParameter(name: "P", value: ptr @counter)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "counter", scope: !0, type: !7, isLocal: false, isDefinition: true)
!22 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_template_param, name: "C", value: !"vector")
!23 = !DINamespace(name: "space", scope: null)
!24 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !23)
!25 = !DIModule(scope: null, name: "module")
!26 = !DIMacro(type: DW_MACINFO_define, name: "A", value: "1")
!27 = !DIMacroFile(file: !1, nodes: !{!26})
!28 = !DIObjCProperty(name: "property", type: !7)
!29 = !DICommonBlock(scope: !5, name: "block")
!30 = !DIStringType(name: "character", size: 8)
!31 = !DIGenericSubrange(count: !DIExpression(DW_OP_constu, 2), lowerBound: 1, stride: 4)
!32 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!7, null, !"s"})
!33 = !DISubrangeType(name: "range", baseType: !7, lowerBound: i32 1)
!34 = !DIFixedPointType(name: "fixed", size: 32, encoding: DW_ATE_signed_fixed, kind: Binary, factor: -4)
!35 = distinct !{!35, ptr @f, double 1.5, [2 x i8] c"ab", !4000000000}
!40 = distinct !DIAssignID()
!41 = !DIExpression(DW_OP_deref)
!4000000000 = !{!""}
