"""Runs a program that was written for llvmlite on Dropforge."""

import os
import sys

from dropforge.dropin import install

USAGE = "usage: python -m dropforge.dropin (SCRIPT | -m MODULE | -c CODE) [ARGS]"


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(USAGE)
        return
    if not arguments or arguments in (["-m"], ["-c"]):
        print(USAGE, file=sys.stderr)
        sys.exit(2)
    install()

    if arguments[0] == "-c":
        sys.argv = ["-c", *arguments[2:]]
        sys.modules["__main__"] = program = type(sys)("__main__")
        exec(compile(arguments[1], "<string>", "exec"), vars(program))
        return

    import runpy

    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif not os.path.exists(arguments[0]):
        print(f"dropforge.dropin: cannot open {arguments[0]!r}", file=sys.stderr)
        sys.exit(2)
    else:
        sys.argv = arguments
        # Python puts the script's folder where `-m` has put the working directory.
        if not sys.flags.safe_path and os.getcwd() in sys.path:
            sys.path[sys.path.index(os.getcwd())] = os.path.dirname(os.path.realpath(arguments[0]))
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    main()
