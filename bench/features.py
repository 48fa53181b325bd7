"""Every job through every interface that offers it, beside LLVM's like of that interface.

The inputs, in bench/interfaces, are for this alone: nothing is to be tuned to them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import toolchain
from c_programs import LLC
from measure import HERE, Bench, Call, Command, log
from python_binding import Package
from python_modules import chain
from tables import Column, Table, Target
from toolchain import COMMAND, output_of

SOURCES = HERE / "interfaces"
SIZES = {"small": SOURCES / "small.c", "large": SOURCES / "large.cc"}
BUILT_INSTRUCTIONS = {"small": 30, "large": 30_000}
LINKED_MODULES = {"small": 10, "large": 1000}
INTERFACES = ("Command", "C++", "C", "Viper", "Python")
TWICE = Target(least=2)


@dataclass(frozen=True)
class Job:
    title: str
    action: str
    interfaces: str  # Those that offer it.
    flags: tuple[str, ...] = ()  # For clang, as it makes the input.
    is_from_bitcode: bool = False


ALL = " ".join(INTERFACES)
JOBS = [
    Job("Read text", "read", ALL),
    Job("Read bitcode", "read", "Command C++ C Python", is_from_bitcode=True),
    Job("Verify", "verify", "C++ Python"),
    Job("Print", "print", ALL),
    Job("Bitcode to text", "print", "Command", is_from_bitcode=True),
    Job("Write bitcode", "bitcode", "Command C++ Python"),
    Job("Copy", "copy", "C++ Python"),
    Job("Link", "link", "Command C++ Python"),
    Job("Link many tiny modules", "link-many", "Command"),
    Job("Build", "build", "C++ C Viper Python"),
    Job("Build, and compile in memory", "build-jit", "C++ C Viper Python"),
    Job("Compile in memory", "jit", ALL),
    Job("Load from the object cache", "cache", "Python"),
    Job("An object at `-O0`", "O0", "Command C++ C Python"),
    Job("An object at `-O2`", "O2", "Command C++ C Python"),
    Job("Assembly text", "assembly", "Command C++ Python"),
    Job("An object for AArch64", "O0", "Command C++ C Python", toolchain.AARCH64.flags),
    Job("An object with a line table", "lines", "Command C++ Python", ("-gline-tables-only",)),
    Job("Debug information: read text", "read", "Command C++ Python", ("-g",)),
    Job("Debug information: read bitcode", "read", "Command C++ Python", ("-g",), True),
    Job("Debug information: print", "print", "Command C++ Python", ("-g",)),
    Job("Debug information: write bitcode", "bitcode", "Command C++ Python", ("-g",)),
    Job("Debug information: link", "link", "Command C++ Python", ("-g",)),
]


def write_tiny_modules(count: int, folder: Path) -> None:
    """Each calls the next."""
    folder.mkdir()
    for number in range(count):
        callee = f"i32 @f{number + 1}"
        body = f"%y = call {callee}(i32 %x)\n%z = add i32 %y, {number}\nret i32 %z"
        text = f"declare {callee}(i32)\ndefine i32 @f{number}(i32 %x) {{\n{body}\n}}"
        (folder / f"{number}.ll").write_text(text)


def input_for(bench: Bench, job: Job, size: str) -> Path:
    """A file or a folder. For a job that builds, the name is the number of instructions."""
    if job.action == "link-many":
        write_tiny_modules(LINKED_MODULES[size], bench.folder / f"tiny-{size}")
        return bench.folder / f"tiny-{size}"
    if job.action.startswith("build"):
        return Path(str(BUILT_INSTRUCTIONS[size]))
    if job.is_from_bitcode:
        flags = (*toolchain.UNOPTIMISED, "-c", "-emit-llvm", *job.flags)
        return toolchain.clang(SIZES[size], ".bc", *flags)
    return toolchain.emit_ir(SIZES[size], *job.flags)


def host_for(job: Job) -> Path:
    return toolchain.emit_ir(SOURCES / "host.c", *(flag for flag in job.flags if flag == "-g"))


def time_commands(bench: Bench, job: Job, file: Path) -> tuple[float, float]:
    """LLVM's milliseconds, and ours."""
    output: Command = ["-o", bench.folder / "feature.out"]
    optimised = bench.folder / f"{file.stem}.bc"
    build: Command = [COMMAND, "build", "-O0", *output]
    llc: Command = [*LLC, "-O0", *output]
    linked = sorted(file.iterdir()) if file.is_dir() else [host_for(job), file]
    # Ours, and then LLVM's steps.
    commands: dict[str, list[Command]] = {
        "read": [[COMMAND, "check", file], ["opt-22", "-disable-output", file]],
        "print": [
            [*build, "--emit=ll", file],
            ["llvm-dis-22", file, *output]
            if job.is_from_bitcode
            else ["opt-22", "-S", file, *output],
        ],
        "bitcode": [[*build, "--emit=bc", file], ["llvm-as-22", file, *output]],
        "link": [[*build, "--emit=bc", *linked], ["llvm-link-22", *linked, *output]],
        "jit": [[COMMAND, "run", "-O0", "-l", "stdc++", file], ["lli-22", "-O0", file]],
        "O0": [[*build, "-c", file], [*llc, file]],
        "lines": [[*build, "-c", "-g", file], [*llc, file]],
        "assembly": [[*build, "-S", file], [*llc, "-filetype=asm", file]],
        "O2": [
            [*build, "-c", "-O2", file],
            ["opt-22", "-O2", file, "-o", optimised],
            [*LLC, "-O2", optimised, *output],
        ],
    }
    ours, *steps = bench.race(dict(enumerate(commands[job.action.removesuffix("-many")]))).values()
    return sum(step.cpu for step in steps), ours.cpu


def llvm_timer() -> Path:
    flags = ("-O2", "-I/usr/lib/llvm-22/include", "-L/usr/lib/llvm-22/lib", "-lLLVM-22", "-lstdc++")
    return toolchain.clang(SOURCES / "llvm_jobs.cc", "", *flags)


def time_library(timer: Command, bench: Bench, job: Job, file: Path) -> tuple[float, float]:
    arguments: Command = [job.action, file, host_for(job)]
    theirs, ours = bench.race({0: [llvm_timer(), *arguments], 1: [*timer, *arguments]}).values()
    return theirs.reported, ours.reported


def python_call(package: Package, job: Job, file: Path) -> Call:
    binding = package.binding
    if job.action.startswith("build"):
        recipe = partial(chain, instructions=int(file.name))
        if job.action == "build":
            return Call(lambda _: bool(recipe(package.ir)))
        return Call(lambda _: package.run(recipe, 0))

    if job.is_from_bitcode:
        read = partial(binding.parse_bitcode, file.read_bytes())
    else:
        read = partial(binding.parse_assembly, file.read_text())
    target = binding.Target.from_triple(read().triple)

    def machine(level: int = 0) -> Any:
        return target.create_target_machine(opt=level, reloc="pic", codemodel="small")

    def optimised_object(module: Any) -> None:
        optimising = machine(2)
        options = binding.create_pipeline_tuning_options(2)
        builder = binding.create_pass_builder(optimising, options)
        builder.getModulePassManager().run(module, builder)
        optimising.emit_object(module)

    def find_main(module: Any, cached: bytes | None = None) -> None:
        with binding.create_mcjit_compiler(module, machine()) as engine:
            if cached:
                engine.set_object_cache(getbuffer_func=lambda _: cached)
            engine.finalize_object()
            engine.get_function_address("main")

    calls: dict[str, Callable[[], Call]] = {
        "read": lambda: Call(lambda _: read().close()),
        # Dropforge would remember that it has verified what it read as text.
        "verify": lambda: Call(
            lambda module: module.verify(), partial(binding.parse_bitcode, read().as_bitcode())
        ),
        "print": lambda: Call(str, read),
        "bitcode": lambda: Call(lambda module: module.as_bitcode(), read),
        "copy": lambda: Call(lambda module: module.clone().close(), read),
        "link": lambda: Call(
            lambda modules: modules[0].link_in(modules[1]),
            lambda: (binding.parse_assembly(host_for(job).read_text()), read()),
        ),
        "jit": lambda: Call(find_main, read),
        "cache": lambda: Call(partial(find_main, cached=machine().emit_object(read())), read),
        "O0": lambda: Call(lambda module: machine().emit_object(module), read),
        "O2": lambda: Call(optimised_object, read),
        "assembly": lambda: Call(lambda module: machine().emit_assembly(module), read),
    }
    return calls["O0" if job.action == "lines" else job.action]()


def time_python(packages: list[Package], bench: Bench, job: Job, file: Path) -> tuple[float, float]:
    theirs, ours = bench.race_calls(*(python_call(package, job, file) for package in packages))
    return theirs, ours


def report(bench: Bench) -> Iterator[Table]:
    bench = replace(bench, rounds=1)  # There are hundreds of figures.
    viper_timer = bench.folder / "viper_jobs"
    output_of(COMMAND, "build", SOURCES / "jobs.vp", "-o", viper_timer)
    packages = [Package("llvmlite"), Package("dropforge")]
    for package in packages:
        package.binding.initialize_all_targets()
        package.binding.initialize_all_asmprinters()
        package.binding.load_library_permanently("libstdc++.so.6")
    timers: dict[str, Callable[[Bench, Job, Path], tuple[float, float]]] = {
        "Command": time_commands,
        "C++": partial(time_library, [COMMAND.parent / "bench" / "cpp_jobs"]),
        "C": partial(time_library, [COMMAND.parent / "bench" / "c_jobs"]),
        "Viper": partial(time_library, [viper_timer]),
        "Python": partial(time_python, packages),
    }

    def speed_up(job: Job, interface: str, size: str) -> float | None:
        if interface not in job.interfaces.split():
            return None
        theirs, ours = timers[interface](bench, job, input_for(bench, job, size))
        log.debug("%s, %s, %s: %.3f ms against %.3f", job.title, interface, size, ours, theirs)
        return theirs / ours

    titles = (title for interface in INTERFACES for title in (f"{interface}: small", "large"))
    table = Table("Job", *(Column(title, TWICE) for title in titles))
    for job in JOBS:
        table.add(job.title, *(speed_up(job, each, size) for each in INTERFACES for size in SIZES))
    yield table
