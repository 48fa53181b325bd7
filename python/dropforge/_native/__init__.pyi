version: str

class Error(RuntimeError):
    kind: str
    message: str
    file: str
    line: int
    column: int

class InvalidInput(Error): ...  # noqa: N818
class Unsupported(Error): ...  # noqa: N818
class InternalError(Error): ...
