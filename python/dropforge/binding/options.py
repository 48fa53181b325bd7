def set_option(name: str, option: str) -> None:
    """Does nothing: LLVM's command-line options tune passes that Dropforge does not have."""
