"""The enumerations and named tuples, with llvmlite's numbers.

They load on first use, because `enum` alone takes longer to import than the rest of the package.
"""

from enum import IntEnum, IntFlag
from typing import NamedTuple


class Linkage(IntEnum):
    external = 0
    available_externally = 1
    linkonce_any = 2
    linkonce_odr = 3
    linkonce_odr_autohide = 4
    weak_any = 5
    weak_odr = 6
    appending = 7
    internal = 8
    private = 9
    dllimport = 10
    dllexport = 11
    external_weak = 12
    ghost = 13
    common = 14
    linker_private = 15
    linker_private_weak = 16


class Visibility(IntEnum):
    default = 0
    hidden = 1
    protected = 2


class StorageClass(IntEnum):
    default = 0
    dllimport = 1
    dllexport = 2


class ValueKind(IntEnum):
    argument = 0
    basic_block = 1
    memory_use = 2
    memory_def = 3
    memory_phi = 4
    function = 5
    global_alias = 6
    global_ifunc = 7
    global_variable = 8
    block_address = 9
    constant_expr = 10
    constant_array = 11
    constant_struct = 12
    constant_vector = 13
    undef_value = 14
    constant_aggregate_zero = 15
    constant_data_array = 16
    constant_data_vector = 17
    constant_int = 18
    constant_fp = 19
    constant_pointer_null = 20
    constant_token_none = 21
    metadata_as_value = 22
    inline_asm = 23
    instruction = 24
    poison_value = 25


class TypeKind(IntEnum):
    void = 0
    half = 1
    float = 2
    double = 3
    x86_fp80 = 4
    fp128 = 5
    ppc_fp128 = 6
    label = 7
    integer = 8
    function = 9
    struct = 10
    array = 11
    pointer = 12
    vector = 13
    metadata = 14
    x86_mmx = 15
    token = 16
    scalable_vector = 17
    bfloat = 18
    x86_amx = 19
    target_extension = 20


class RefPruneSubpasses(IntFlag):
    PER_BB = 1
    DIAMOND = 2
    FANOUT = 4
    FANOUT_RAISE = 8
    ALL = 15


class Triple(NamedTuple):
    Arch: str
    SubArch: str
    Vendor: str
    OS: str
    Env: str
    ObjectFormat: str


class PruneStats(NamedTuple):
    """How many calls each kind of reference-count pruning has removed."""

    basicblock: int
    diamond: int
    fanout: int
    fanout_raise: int

    def __add__(self, other: object) -> "PruneStats":
        return self._combined(other, 1)

    def __sub__(self, other: object) -> "PruneStats":
        return self._combined(other, -1)

    def _combined(self, other: object, sign: int) -> "PruneStats":
        if not isinstance(other, PruneStats):
            raise TypeError(f"PruneStats combine only with PruneStats, got {type(other)}")
        return PruneStats(*(ours + sign * theirs for ours, theirs in zip(self, other, strict=True)))
