"""Pass managers and builders. Each class serves llvmlite's calls from before 0.45 too."""

from __future__ import annotations

from dropforge._native import binding as native
from dropforge.binding import _steps
from dropforge.binding.ffi import ObjectRef, handle_of, long_work, records_on_demand
from dropforge.binding.module import ModuleRef
from dropforge.binding.targets import TargetMachine
from dropforge.binding.value import ValueRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from dropforge.binding._records import PruneStats as PruneStats
    from dropforge.binding._records import RefPruneSubpasses as RefPruneSubpasses
else:
    __getattr__ = records_on_demand(__name__, "PruneStats", "RefPruneSubpasses")

_ALL_SUBPASSES = 15

# Without a pass builder there is no target machine, and the module's own triple counts.
_ANY_MACHINE = native.Machine("", "", "", 2, optimises_ir=False, backend="")


def _adds(step: _steps.Step | None) -> Callable[[NewPassManager], None]:
    def add(self: NewPassManager) -> None:
        if step is not None:
            self._add(step)

    return add


class NewPassManager:
    _handle: list[_steps.Step]

    def __init__(self) -> None:
        if type(self) is NewPassManager:
            raise TypeError("Cannot instantiate NewPassManager directly")

    def _add(self, step: _steps.Step) -> None:
        _steps.append(self._handle, step)

    def run(self, IR: ModuleRef | ValueRef, pb: PassBuilder | None = None) -> bool:  # noqa: N803
        """Returns whether any pass ran."""
        unit = handle_of(IR, ModuleRef if isinstance(self, ModulePassManager) else ValueRef)
        machine, times = _ANY_MACHINE, _steps.global_times
        if pb is not None:
            machine, times = handle_of(pb, PassBuilder), pb._times
        if times is None and isinstance(unit, native.Value) and unit.is_declaration():
            return bool(self._handle)
        with long_work:
            if times is not None:
                times.append(("verify", _steps.time_verifying(unit)))
            for step in self._handle:
                step(unit, machine, times)
        return bool(self._handle)

    def add_refprune_pass(
        self, subpasses_flags: int = _ALL_SUBPASSES, subgraph_limit: int = 1000
    ) -> None:
        self._add(_steps.Pruning(int(subpasses_flags), subgraph_limit))

    def add_jump_threading_pass(self, threshold: int = -1) -> None:
        self._add(_steps.tidy)

    add_aggressive_dce_pass = _adds(_steps.tidy)
    add_aggressive_instcombine_pass = _adds(_steps.tidy)
    add_dead_code_elimination_pass = _adds(_steps.tidy)
    add_dead_store_elimination_pass = _adds(_steps.tidy)
    add_instruction_combine_pass = _adds(_steps.tidy)
    add_mem_copy_opt_pass = _adds(_steps.tidy)
    add_new_gvn_pass = _adds(_steps.tidy)
    add_reassociate_pass = _adds(_steps.tidy)
    add_sccp_pass = _adds(_steps.tidy)
    add_simplify_cfg_pass = _adds(_steps.tidy)
    add_sroa_pass = _adds(_steps.tidy)
    add_instruction_namer_pass = _adds(_steps.name_values)
    add_aa_eval_pass = _adds(None)
    add_break_critical_edges_pass = _adds(None)
    add_cfg_only_printer_pass = _adds(None)
    add_cfg_printer_pass = _adds(None)
    add_dom_only_printer_pass = _adds(None)
    add_dom_only_viewer_pass = _adds(None)
    add_dom_printer_pass = _adds(None)
    add_dom_viewer_pass = _adds(None)
    add_lcssa_pass = _adds(None)
    add_loop_deletion_pass = _adds(None)
    add_loop_rotate_pass = _adds(None)
    add_loop_simplify_pass = _adds(None)
    add_loop_strength_reduce_pass = _adds(None)
    add_loop_unroll_and_jam_pass = _adds(None)
    add_loop_unroll_pass = _adds(None)
    add_lower_atomic_pass = _adds(None)
    add_lower_invoke_pass = _adds(None)
    add_lower_switch_pass = _adds(None)
    add_post_dom_only_printer_pass = _adds(None)
    add_post_dom_only_viewer_pass = _adds(None)
    add_post_dom_printer_pass = _adds(None)
    add_post_dom_viewer_pass = _adds(None)
    add_register_to_memory_pass = _adds(None)
    add_sinking_pass = _adds(None)
    add_tail_call_elimination_pass = _adds(None)
    add_unify_function_exit_nodes_pass = _adds(None)

    # The names from before 0.45.

    def add_function_inlining_pass(self, threshold: int) -> None:
        self._add(_steps.optimise)

    def add_arg_promotion_pass(self, max_elements: int = 3) -> None: ...
    def add_dot_cfg_printer_pass(self, show_body: bool = False) -> None: ...
    def add_dot_dom_printer_pass(self, show_body: bool = False) -> None: ...
    def add_dot_postdom_printer_pass(self, show_body: bool = False) -> None: ...
    def add_target_library_info(self, triple: str) -> None: ...
    def add_loop_unswitch_pass(
        self, optimize_for_size: bool = False, has_branch_divergence: bool = False
    ) -> None: ...

    add_aggressive_instruction_combining_pass = _adds(_steps.tidy)
    add_cfg_simplification_pass = _adds(_steps.tidy)
    add_gvn_pass = _adds(_steps.tidy)
    add_instruction_combining_pass = _adds(_steps.tidy)
    add_memcpy_optimization_pass = _adds(_steps.tidy)
    add_reassociate_expressions_pass = _adds(_steps.tidy)
    add_aggressive_dead_code_elimination_pass = _adds(_steps.tidy)
    add_licm_pass = _adds(_steps.optimise)
    add_global_dce_pass = _adds(_steps.remove_dead_globals)
    add_global_optimizer_pass = _adds(_steps.remove_dead_globals)
    add_basic_aa_pass = _adds(None)
    add_basic_alias_analysis_pass = _adds(None)
    add_demote_register_to_memory_pass = _adds(None)
    add_dependence_analysis_pass = _adds(None)
    add_dot_call_graph_pass = _adds(None)
    add_function_attrs_pass = _adds(None)
    add_globals_mod_ref_aa_pass = _adds(None)
    add_iv_users_pass = _adds(None)
    add_lazy_value_info_pass = _adds(None)
    add_lint_pass = _adds(None)
    add_loop_extractor_pass = _adds(None)
    add_loop_simplification_pass = _adds(None)
    add_merge_returns_pass = _adds(None)
    add_prune_exception_handling_pass = _adds(None)
    add_region_info_pass = _adds(None)
    add_scalar_evolution_aa_pass = _adds(None)
    add_sink_pass = _adds(None)
    add_single_loop_extractor_pass = _adds(None)
    add_strip_dead_prototypes_pass = _adds(None)
    add_strip_nondebug_symbols_pass = _adds(None)
    add_type_based_alias_analysis_pass = _adds(None)
    add_partial_inlining_pass = _adds(None)


class ModulePassManager(ObjectRef, NewPassManager):
    _handle: list[_steps.Step]

    def __init__(self, ptr: object = None) -> None:
        self._handle = []

    def add_argument_promotion_pass(self) -> None: ...
    def add_strip_symbols_pass(self, only_debug: bool = False) -> None: ...

    add_verifier = _adds(_steps.verify)
    add_always_inliner_pass = _adds(_steps.optimise)
    add_ipsccp_pass = _adds(_steps.optimise)
    add_partial_inliner_pass = _adds(_steps.optimise)
    add_global_dead_code_eliminate_pass = _adds(_steps.remove_dead_globals)
    add_global_opt_pass = _adds(_steps.remove_dead_globals)
    add_strip_dead_prototype_pass = _adds(_steps.remove_dead_globals)
    add_constant_merge_pass = _adds(None)
    add_dead_arg_elimination_pass = _adds(None)
    add_dot_call_graph_printer_pass = _adds(None)
    add_internalize_pass = _adds(None)
    add_loop_extract_pass = _adds(None)
    add_merge_functions_pass = _adds(None)
    add_module_debug_info_pass = _adds(None)
    add_post_order_function_attributes_pass = _adds(None)
    add_rpo_function_attrs_pass = _adds(None)
    add_strip_dead_debug_info_pass = _adds(None)
    add_strip_debug_declare_pass = _adds(None)
    add_strip_non_debug_symbols_pass = _adds(None)


class FunctionPassManager(ObjectRef, NewPassManager):
    _handle: list[_steps.Step]

    def __init__(self, ptr: object = None) -> None:
        self._handle = []

    def initialize(self) -> bool:
        return False

    def finalize(self) -> bool:
        return False


class PipelineTuningOptions(ObjectRef):
    """Only `speed_level` and `loop_vectorization` have an effect. The rest can be read back."""

    loop_interleaving = True
    loop_vectorization = True
    slp_vectorization = False
    loop_unrolling = True
    inlining_threshold = -1

    def __init__(self, speed_level: int = 2, size_level: int = 0) -> None:
        self.speed_level = speed_level
        self.size_level = size_level

    @property
    def speed_level(self) -> int:
        return self._speed_level

    @speed_level.setter
    def speed_level(self, value: int) -> None:
        if not 0 <= value <= 3:
            raise ValueError("Optimization level for speed should be 0, 1, 2, or 3")
        self._speed_level = value


class TimePassesHandler(ObjectRef):
    _handle: _steps.Times

    def __init__(self) -> None:
        self._handle = []


class PassBuilder(ObjectRef):
    _handle: native.Machine
    _times: _steps.Times | None = None
    _timer: TimePassesHandler | None = None

    def __init__(self, tm: TargetMachine, pto: PipelineTuningOptions) -> None:
        self._handle = handle_of(tm, TargetMachine)
        self._options = pto

    def _populate(self, manager: NewPassManager) -> None:
        if level := self._options.speed_level:
            manager._add(_steps.Pipeline(int(level), bool(self._options.loop_vectorization)))

    def getModulePassManager(self) -> ModulePassManager:  # noqa: N802
        manager = ModulePassManager()
        self._populate(manager)
        return manager

    def getFunctionPassManager(self) -> FunctionPassManager:  # noqa: N802
        manager = FunctionPassManager()
        self._populate(manager)
        return manager

    def start_pass_timing(self) -> None:
        if self._timer is not None:
            raise RuntimeError("Pass timing can only be done once")
        self._timer = TimePassesHandler()
        self._times = self._timer._handle

    def finish_pass_timing(self) -> str:
        if self._timer is None:
            raise RuntimeError("Pass timing is not enabled")
        times, self._times = self._times, None
        return _steps.report(times or [])


def create_new_module_pass_manager() -> ModulePassManager:
    return ModulePassManager()


def create_new_function_pass_manager() -> FunctionPassManager:
    return FunctionPassManager()


def create_pass_builder(tm: TargetMachine, pto: PipelineTuningOptions) -> PassBuilder:
    return PassBuilder(tm, pto)


def create_pipeline_tuning_options(
    speed_level: int = 2, size_level: int = 0
) -> PipelineTuningOptions:
    return PipelineTuningOptions(speed_level, size_level)


def dump_refprune_stats(printout: bool = False) -> PruneStats:
    import dropforge.binding._records as records

    statistics = records.PruneStats(*_steps.pruned)
    if printout:
        print(statistics)
    return statistics


def set_time_passes(enable: bool) -> None:
    """Times engines' compiles, and the pass managers that run without a pass builder."""
    _steps.global_times = (_steps.global_times or []) if enable else None


def report_and_reset_timings() -> str:
    times = _steps.global_times or []
    report = _steps.report(times)
    times.clear()
    return report
