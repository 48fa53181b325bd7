"""The identified structs that a group of modules share."""

from dropforge.ir import _utils, types


class Context:
    def __init__(self) -> None:
        self.scope = _utils.NameScope()
        self.identified_types: dict[str, types.IdentifiedStructType] = {}

    def get_identified_type(self, name: str, packed: bool = False) -> types.IdentifiedStructType:
        """The struct of that name. A new one is opaque."""
        if name not in self.identified_types:
            self.scope.register(name)
            self.identified_types[name] = types.IdentifiedStructType(self, name, packed)
        return self.identified_types[name]


global_context = Context()
