"""The symbols that every engine of the process can link to."""

from dropforge._native import binding as native
from dropforge.binding.ffi import address_from


def address_of_symbol(name: str) -> int | None:
    return native.address_of_symbol(name) or None


def add_symbol(name: str, address: int) -> None:
    native.add_symbol(name, address_from(address))


def load_library_permanently(filename: str) -> None:
    native.load_library(filename)
