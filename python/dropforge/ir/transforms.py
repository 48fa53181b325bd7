"""Walks over a module's instructions."""

from __future__ import annotations

from dropforge.ir.instructions import CallInstr, Instruction
from dropforge.ir.module import Module
from dropforge.ir.values import Block, Function


class Visitor:
    """A subclass supplies `visit_Instruction`. The three attributes say where the walk is."""

    _module: Module
    _function: Function
    _basic_block: Block
    module = property(lambda self: self._module)
    function = property(lambda self: self._function)
    basic_block = property(lambda self: self._basic_block)

    def visit(self, module: Module) -> None:
        self._module = module
        for function in module.functions:
            self.visit_Function(function)

    def visit_Function(self, func: Function) -> None:
        self._function = func
        for block in func.blocks:
            self.visit_BasicBlock(block)

    def visit_BasicBlock(self, bb: Block) -> None:
        self._basic_block = bb
        for instruction in bb.instructions:
            self.visit_Instruction(instruction)

    def visit_Instruction(self, instr: Instruction) -> None:
        raise NotImplementedError


class CallVisitor(Visitor):
    """A subclass supplies `visit_Call`."""

    def visit_Instruction(self, instr: Instruction) -> None:
        if isinstance(instr, CallInstr):
            self.visit_Call(instr)

    def visit_Call(self, instr: CallInstr) -> None:
        raise NotImplementedError


class ReplaceCalls(CallVisitor):
    def __init__(self, orig: Function, repl: Function) -> None:
        self.orig = orig
        self.repl = repl
        self.calls: list[CallInstr] = []

    def visit_Call(self, instr: CallInstr) -> None:
        if instr.callee == self.orig:
            instr.replace_callee(self.repl)
            self.calls.append(instr)


def replace_all_calls(mod: Module, orig: Function, repl: Function) -> list[CallInstr]:
    """Makes every call of `orig` a call of `repl`, and returns those calls."""
    replacer = ReplaceCalls(orig, repl)
    replacer.visit(mod)
    return replacer.calls
