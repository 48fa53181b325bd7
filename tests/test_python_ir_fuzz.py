"""Calls of dropforge.ir in any order: like llvmlite's where it has an answer, and never a crash."""

import contextlib
import copy
import gc
import pickle
import random
import re

import llvmlite.ir
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dropforge.ir
from dropforge._native.ir import dissect, lowered_text

NAMES = ["", "", "", "x", "x.1", "x.2", ".5", 'q"\\', "é", "1"]
patient = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
seeds = st.integers(min_value=0)


class Program:
    """Makes the same choices from the same seed, whichever package it is given."""

    def __init__(self, ir, seed):
        self.ir, self.random = ir, random.Random(seed)
        self.pick = self.random.choice
        self.i32, real = ir.IntType(32), ir.DoubleType()
        self.module = ir.Module("m", ir.Context())
        named = self.module.context.get_identified_type("pair")
        named.set_body(self.i32, real)
        vector, array = ir.VectorType(self.i32, 2), ir.ArrayType(self.i32, 3)
        self.types = [self.i32, ir.IntType(1), ir.IntType(8), real, ir.FloatType(), named, array]
        self.types += [vector, self.i32.as_pointer(), named.as_pointer(), ir.PointerType()]
        self.function = ir.Function(self.module, ir.FunctionType(self.i32, self.types), "f")
        self.builders = [ir.IRBuilder(self.function.append_basic_block()) for _ in range(2)]
        variable = ir.GlobalVariable(self.module, array, "v")
        self.values = [*self.function.args, variable, self.i32(0), self.i32(-7), real(0.0)]
        self.values += [ir.FloatType()(0.1), vector(1), named([1, 2.5]), array(ir.Undefined)]

    def like(self, value):
        fitting = [each for each in self.values if str(each.type) == str(value.type)]
        return self.pick(fitting if self.random.random() < 0.9 else self.values)

    def step(self):
        pick, builder = self.pick, self.pick(self.builders)
        a, name, typ = pick(self.values), pick(NAMES), pick(self.types)
        b, block, index = self.like(a), pick(self.function.blocks), pick([0, 1, 2, [0], (1, 0)])
        truth, symbol = self.like(self.values[1]), pick(["<", "==", ">=", "ord", "?"])
        flags = pick([(), (), ["nsw"], ("nnan", "ninf")])
        arguments = [self.like(each) for each in self.function.args]
        actions = [
            lambda: pick([builder.add, builder.fmul, builder.shl])(a, b, name, flags),
            lambda: pick([builder.zext, builder.bitcast, builder.sitofp])(a, typ, name=name),
            lambda: pick([builder.icmp_signed, builder.icmp_unsigned])(symbol, a, b, name),
            lambda: pick([builder.fcmp_ordered, builder.fcmp_unordered])(symbol, a, b, name, flags),
            lambda: pick([builder.neg, builder.not_, builder.fneg, builder.ctpop])(a),
            lambda: builder.select(truth, a, b, name, flags),
            lambda: builder.alloca(typ, pick([None, 4, a]), name),
            lambda: builder.load(a, name, pick([None, 4]), pick([None, typ])),
            lambda: builder.store(pick(self.values), a, pick([None, 8])),
            lambda: builder.gep(a, [self.i32(0), self.i32(1)][: pick([1, 2])], pick([True, False])),
            lambda: builder.extract_value(a, index, name),
            lambda: builder.insert_value(a, pick(self.values), index, name),
            lambda: builder.extract_element(a, self.i32(1)),
            lambda: builder.phi(a.type, name).add_incoming(a, block),
            lambda: builder.call(self.function, arguments, name, tail=pick([False, "notail"])),
            lambda: builder.sadd_with_overflow(a, b),
            lambda: pick([builder.position_at_start, builder.position_at_end])(block),
            lambda: builder.position_after(pick(list(block.instructions))),
            lambda: builder.remove(pick(list(builder.block.instructions))),
            lambda: self.function.insert_basic_block(pick([0, 1]), name).name,
            lambda: self.function.scope.deduplicate(name),
            lambda: pick(
                [lambda: builder.branch(block), lambda: builder.ret(a), builder.unreachable]
            )(),
            lambda: builder.switch(a, block).add_case(b, block),
            lambda: self.conditional(builder, truth, a),
        ]
        try:
            made = pick(actions)()
        except Exception as error:
            return type(error), str(error) if type(error) is TypeError else ""
        if isinstance(made, self.ir.Value) and str(made.type) != "void":
            self.values.append(made)
        return made if isinstance(made, str) else type(made).__name__

    def conditional(self, builder, truth, value):
        with builder.if_else(truth, self.pick([None, True])) as (then, otherwise):
            with then, builder.if_then(truth):
                builder.add(value, value)
            with otherwise, builder.goto_entry_block():
                builder.alloca(value.type)


def outcome_of(function, argument):
    try:
        return function(argument)
    except Exception as error:
        return type(error)


@settings(patient, max_examples=150)
@given(seeds)
def test_text_and_exceptions_are_llvmlites(seed):
    theirs, ours = Program(llvmlite.ir, seed), Program(dropforge.ir, seed)
    for _ in range(60):
        assert ours.step() == theirs.step()
    expected = outcome_of(str, theirs.module)
    assert outcome_of(str, ours.module) == expected
    assert outcome_of(str, pickle.loads(pickle.dumps(ours.module))) == expected


@settings(patient, max_examples=300)
@given(seeds)
def test_lowering_gives_what_parsing_gives(seed):
    def without_names(text):
        return re.sub(r"%(?!pair)[^ ,)\]\n]+|\n[^ \n]+:(?=\n)", "", dissect(text)[0]).split()

    program = Program(dropforge.ir, seed)
    for _ in range(12):
        program.step()
    for block in program.function.blocks:
        if not block.is_terminated:
            dropforge.ir.IRBuilder(block).unreachable()
    if lowered := lowered_text(program.module):
        assert outcome_of(without_names, lowered) == outcome_of(without_names, str(program.module))


ODDITIES = [None, 0, -1, 3, 2**70, 0.5, "", "add", "\ud800", b"", (), [], {}, object()]


@settings(patient, max_examples=120)
@given(seeds)
def test_no_call_crashes(seed):
    """Any attribute of any object, private ones too, is called or set with any of the others."""
    program = Program(dropforge.ir, seed)
    for _ in range(30):
        program.step()
    pick, function = program.pick, program.function
    things = [*program.values, *program.types, *program.builders, *function.blocks, function]
    things += [program.module, function._code, function.scope, function.blocks[0].instructions]
    things = [
        copy.copy(thing) if isinstance(thing, dropforge.ir.Type) else thing for thing in things
    ]
    shared = (dropforge.ir.IntType, dropforge.ir.FloatType, dropforge.ir.DoubleType)
    specials = ("__init__", "__setstate__", "__reduce__", "__getstate__", "__call__")
    for _ in range(300):
        thing = pick([each for each in things if not isinstance(each, shared)])
        name = pick([each for each in dir(thing) if "__" not in each or each in specials])
        arguments = [pick(pick([things, things, ODDITIES])) for _ in range(pick(range(5)))]
        action = pick(
            [lambda: getattr(thing, name)(*arguments)] * 8  # noqa: B023
            + [
                lambda: setattr(thing, name, arguments[0]),  # noqa: B023
                lambda: type(thing).__new__(type(thing)),  # noqa: B023
                lambda: copy.copy(thing),  # noqa: B023
                lambda: str(thing),  # noqa: B023
                lambda: lowered_text(program.module),
            ]
        )
        with contextlib.suppress(Exception):
            result = action()
            # Types that the package shares between modules are not this test's to damage.
            if isinstance(result, dropforge.ir.Value | tuple):
                things.append(result)
    del things
    gc.collect(1)
    fresh = Program(dropforge.ir, 0).module
    assert str(fresh) == str(Program(llvmlite.ir, 0).module)
