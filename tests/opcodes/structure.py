"""Control flow, addresses, the stack, blocks of memory, the environment, and the markers."""

from operation_cases import integer_samples

from opcodes.harness import Case

# Functions that the cases call. They pass values through @cell.
SUPPORT = (
    """
module asm ".text; __fentry__: ret"
@pool = constant i64 77
@labels = constant [2 x ptr] [ptr blockaddress(@jump, %even), ptr blockaddress(@jump, %odd)]
define void @jump() {
  indirectbr ptr null, [label %even, label %odd]
even:
  ret void
odd:
  ret void
}
define void @pass_variadic() {
  %x = load i64, ptr @cell
  call void (i32, ...) @variadic(i32 1, i64 %x, double 2.0, i64 5)
  ret void
}
define void @variadic(i32 %named, ...) { unreachable }
define void @patchable() { unreachable }
define void @increment() { unreachable }
""",
    """
machine @jump {
label @.Ljump.block1 = bb.even
label @.Ljump.block2 = bb.odd
bb.entry:
  %x:i64 = G_LOAD @cell
  %is_odd:i1 = G_TRUNC %x
  %table:i64 = G_JUMP_TABLE @labels
  %even:i64 = G_LOAD %table
  %odd:i64 = G_BLOCK_ADDR @.Ljump.block2
  %target:i64 = G_SELECT %is_odd, %odd, %even
  G_BRINDIRECT %target (bb.even, bb.odd)
bb.even:
  G_STORE i64 20, @cell
  RETURN ()
bb.odd:
  G_STORE i64 21, @cell
  RETURN ()
}
machine @variadic {
slot stack.list, size 32, align 8
bb.entry:
  ARGUMENTS variadic (%named:i32)
  G_VASTART stack.list
  %first:i64 = G_VAARG stack.list
  %real:f64 = G_VAARG stack.list
  %last:i64 = G_VAARG stack.list
  %second:i64 = G_FPTOSI %real
  %product:i64 = G_MUL %first, %second
  %sum:i64 = G_ADD %product, %last
  G_STORE %sum, @cell
  RETURN ()
}
machine @patchable {
bb.entry:
  PATCHABLE_FUNCTION_ENTER
  PATCHABLE_OP ()
  CALL @increment ()
  PATCHABLE_FUNCTION_EXIT
  PATCHABLE_TAIL_CALL @increment ()
}
machine @increment {
bb.entry:
  %old:i64 = G_LOAD @cell
  %new:i64 = G_ADD %old, i64 1
  G_STORE %new, @cell
  PATCHABLE_RET ()
}
""",
)

# They change nothing that a program can see.
UNSEEN = [
    *(f"{name} 1" for name in ("CFI_INSTRUCTION", "GC_LABEL", "ANNOTATION_LABEL", "DBG_LABEL")),
    *(f"DBG_{name} (%a, i32 1)" for name in ("VALUE", "VALUE_LIST", "INSTR_REF", "PHI")),
    *(f"CONVERGENCECTRL_{name} ()" for name in ("ENTRY", "ANCHOR", "LOOP", "GLUE")),
    *(f"{name} (%a)" for name in ("BUNDLE", "PSEUDO_PROBE", "FAKE_USE")),
    "LIFETIME_START stack.spare|LIFETIME_END stack.spare",
    "EH_LABEL 1",
    "JUMP_TABLE_DEBUG_INFO 0",
    "MEMBARRIER",
    "RELOC_NONE @pool",
    "G_PREFETCH %a, 3",
    "G_INVOKE_REGION_START",
]

# Each ends the program with a signal.
TRAPS = ["G_TRAP", "G_DEBUGTRAP", "G_UBSANTRAP 7"]


def words(target):
    """Machine IR from the word %a to the word %r, with its meaning, and perhaps its IR."""
    stack_pointer = target.stack_pointer_number
    for marker in UNSEEN:
        yield f"{marker}|%r:i64 = COPY %a", int
    for function, formula in (
        ("jump", lambda a: 20 + a % 2),
        ("pass_variadic", lambda a: a * 2 + 5),
        ("patchable", lambda a: a + 2),
    ):
        yield f"G_STORE %a, @cell|CALL @{function} ()|%r:i64 = G_LOAD @cell", formula
    yield 'INLINEASM "nop" ()|STACKMAP (i64 1, i32 4, %a)|%r:i64 = COPY %a', int
    yield "PATCHPOINT i64 0 (i64 2, i32 8, %a, stack.spare)|%r:i64 = COPY %a", int
    yield (
        f'INLINEASM_BR "{target.jump} {{label 1}}" (bb.next, bb.far)|bb.next:|G_BR bb.end|bb.far:'
        "|G_BR bb.end|bb.end:|%r:i64 = G_PHI (bb.next: i64 0, bb.far: %a)",
        int,
    )
    if target.arch == "x86_64":
        yield "FENTRY_CALL|%r:i64 = COPY %a", int
    for phi in ("PHI", "G_PHI"):
        yield (
            "%low:i1 = G_TRUNC %a|G_BRCOND %low, bb.odd, bb.end|bb.odd:|G_BR bb.end"
            f"|bb.end:|%r:i64 = {phi} (bb.entry: %a, bb.odd: i64 9)",
            lambda a: 9 if a % 2 else a,
        )
    yield (
        "%index:i64 = G_AND %a, i64 3|G_BRJT %index (bb.x, bb.y, bb.y, bb.x)|bb.x:|G_BR bb.end"
        "|bb.y:|G_BR bb.end|bb.end:|%r:i64 = G_PHI (bb.x: i64 4, bb.y: i64 6)",
        lambda a: (4, 6, 6, 4)[a % 4],
    )
    yield "%r:i64 = G_PTR_ADD %a, i64 -9", lambda a: a - 9
    yield "%r:i64 = G_PTRMASK %a, i64 -16", lambda a: a & -16
    yield "%r:i64 = G_ADDRSPACE_CAST %a", int
    yield "%low:i16 = G_PTRTOINT %a|%r:i64 = G_INTTOPTR %low", lambda a: a % 2**16
    yield "G_STORE %a, stack.spare|%p:i64 = G_FRAME_INDEX stack.spare|%r:i64 = G_LOAD %p", int
    for source in (
        "G_GLOBAL_VALUE @pool",
        "G_CONSTANT_POOL @pool",
        "G_PTRAUTH_GLOBAL_VALUE @pool, i64 0, i64 0, 0",
    ):
        yield f"%p:i64 = {source}|%r:i64 = G_LOAD %p", lambda _: 77
    for save, restore in (
        ("G_STACKSAVE", "G_STACKRESTORE %before"),
        (f"G_READ_REGISTER {stack_pointer}", f"G_WRITE_REGISTER %before, {stack_pointer}"),
    ):
        # Anything amiss is added to the result.
        yield (
            f"%before:i64 = {save}|%p:i64 = G_DYN_STACKALLOC i64 5000, 64|G_STORE %a, %p"
            f"|%during:i64 = {save}|%stayed:i1 = G_ICMP uge, %during, %before"
            f"|%kept:i64 = G_LOAD %p|{restore}|%after:i64 = {save}"
            "|%moved:i64 = G_SUB %after, %before|%odd:i64 = G_AND %p, i64 63"
            "|%flag:i64 = G_ZEXT %stayed|%some:i64 = G_OR %moved, %odd"
            "|%amiss:i64 = G_OR %some, %flag|%r:i64 = G_ADD %kept, %amiss",
            int,
        )
    for opcode, name, relation in (
        ("G_READCYCLECOUNTER", "readcyclecounter", "ule"),
        ("G_READSTEADYCOUNTER", "readsteadycounter", "ule"),
        ("LOAD_STACK_GUARD", None, "eq"),
    ):
        yield (
            f"%x:i64 = {opcode}|%y:i64 = {opcode}|%holds:i1 = G_ICMP {relation}, %x, %y"
            "|%any:i1 = G_ICMP ne, %x, i64 0|%both:i1 = G_AND %holds, %any|%r:i64 = G_ZEXT %both",
            lambda _: 1,
            name
            and f"%x = call i64 @llvm.{name}()|%any = icmp ne i64 %x, 0|%r = zext i1 %any to i64",
        )


def environment():
    """Saves a mode, resets it and restores it. The results are the mode at each of the last two."""
    for name, kind in (("fpenv", "i256"), ("fpmode", "i64")):
        mir = (
            "G_SET_ROUNDING %a|%saved:{0} = G_GET_{1}|G_RESET_{1}|%r:i32 = G_GET_ROUNDING"
            "|G_SET_{1} %saved|%s:i32 = G_GET_ROUNDING|G_RESET_{1}"
        ).format(kind, name.upper())
        ir = (
            f"call void @llvm.set.rounding(i32 %a)|%saved = call {kind} @llvm.get.{name}.{kind}()"
            f"|call void @llvm.reset.{name}()|%r = call i32 @llvm.get.rounding()"
            f"|call void @llvm.set.{name}.{kind}({kind} %saved)"
            f"|%s = call i32 @llvm.get.rounding()|call void @llvm.reset.{name}()"
        )
        yield Case(["i32"], ["i32"] * 2, [(mode,) for mode in range(4)], mir, ir, lambda a: [1, a])


def blocks(rng):
    kind = "<160 x i8>"
    rows = [(tuple(rng.randbytes(160)), rng.randrange(256)) for _ in range(4)]

    def case(line, start, content):
        def expected(a, b):
            written = content(a, b)
            return a[:start] + written + a[start + len(written) :]

        mir = f"G_STORE %a, @cell|{line}|%r:{kind} = G_LOAD @cell"
        return Case([kind, "i8"], [kind], rows, mir, expected=expected)

    for length in (0, 1, 7, 24, 33, 150):
        for opcode, source in (
            ("G_MEMCPY", "@in"),
            ("G_MEMCPY_INLINE", "@in"),
            ("G_MEMMOVE", "@cell"),
        ):
            yield case(
                f"{opcode} @cell + 3, {source}, i64 {length}", 3, lambda a, _, n=length: a[:n]
            )
        yield case(f"G_MEMSET @cell + 1, %b, i64 {length}, 0", 1, lambda _, b, n=length: (b,) * n)
        yield case(f"G_BZERO @cell + 2, i64 {length}", 2, lambda *_, n=length: (0,) * n)


def cases(target, rng):
    rows = [(a,) for a in integer_samples(64, rng)]
    for mir, formula, *ir in words(target):
        yield Case(["i64"], ["i64"], rows, mir, ir[0] if ir else None, formula)
    name = f'metadata !{{!"{target.stack_pointer}"}}'
    yield Case(
        [],
        ["i1"],
        [()],
        None,
        f"%read = call i64 @llvm.read_register.i64({name})|%saved = call ptr @llvm.stacksave.p0()"
        "|%number = ptrtoint ptr %saved to i64|%r = icmp eq i64 %read, %number",
        expected=lambda: 1,
    )
    yield from environment()
    yield from blocks(rng)
