"""Generates one large program twice, in Viper and in C, for measuring the speed of compilers.

Expressions and statements are random trees over every scalar type, with structs, methods, loops,
arrays, strings and calls. Both texts print the same checksum, so they are known to be twins.
"""

import random
from dataclasses import dataclass, field

INTEGERS = {"int": "int", "uint": "unsigned", "int64": "long", "uint8": "unsigned char"}
SCALARS = INTEGERS | {"double": "double"}
WORDS = (
    "count total index width height offset length value state flags depth score limit weight "
    "first last left right sum step mask level size price"
)
NAMES = WORDS.split()


@dataclass(frozen=True)
class Twin:
    """A piece of text in both languages."""

    viper: str
    c: str
    type: str = ""


def same(text: str, type: str = "") -> Twin:
    return Twin(text, text, type)


def fill(viper: str, c: str, *parts: Twin, type: str = "") -> Twin:
    return Twin(viper.format(*(p.viper for p in parts)), c.format(*(p.c for p in parts)), type)


def binary(left: Twin, operator: str, right: Twin) -> Twin:
    return Twin(f"{left.viper} {operator} {right.viper}", f"{left.c} {operator} {right.c}")


@dataclass
class Function:
    name: str
    parameters: list[str]
    result: str


@dataclass
class Record:
    name: str
    fields: dict[str, str]
    functions: list[Function] = field(default_factory=list)


class Generator:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.viper = ["import stdio", "fuel: int", "table: [64]int", "checksum: uint"]
        self.c = ["int printf(const char*, ...);", "int fuel, table[64]; unsigned checksum;"]
        self.record = Record("", {})
        self.places: list[Twin] = []
        self.locals = 0

    def emit(self, depth: int, line: Twin) -> None:
        if line.viper:
            self.viper.append("    " * depth + line.viper)
        self.c.append("  " * depth + line.c)

    def leaf(self, type: str) -> Twin:
        if self.chance.random() < 0.25:
            number = self.chance.randint(1, 200)
            return same(f"{number}.5" if type == "double" else str(number), "constant")
        fitting = [each for each in self.places if each.type == type]
        if fitting:
            return self.chance.choice(fitting)
        source = self.chance.choice([each for each in self.places if each.type != "double"])
        return fill(type + "({})", f"({SCALARS[type]}){{}}", source, type=type)

    def variable(self, type: str) -> Twin:
        while (leaf := self.leaf(type)).type == "constant":
            pass
        return leaf

    def expression(self, type: str, size: int) -> Twin:
        """`size` counts operators. The left operand is a variable, so nothing folds away."""
        if size == 0:
            return self.leaf(type)
        left, right = self.variable(type), self.expression(type, size - 1)
        if size > 1:
            right = fill("({})", "({})", right)
        kind = self.chance.random()
        if kind < 0.05:
            test = self.condition()
            return fill("{1} if {0} else {2}", "{0} ? {1} : {2}", test, left, right)
        if type == "int" and kind < 0.15:
            return fill("table[{} & 63] + {}", "table[{} & 63] + {}", left, right)
        if type != "double" and kind < 0.3:
            operator = self.chance.choice([">>", "<<", "/", "%"])
            return binary(left, operator, same(str(self.chance.randint(2, 7))))
        operator = self.chance.choice("+-*" if type == "double" else "++-*&|^")
        return binary(left, operator, right)

    def condition(self) -> Twin:
        type = self.chance.choice(["int", "int", "uint", "int64", "double"])
        operator = self.chance.choice(["<", ">", "<=", ">=", "==", "!="])
        test = binary(self.variable(type), operator, self.leaf(type))
        if self.chance.random() < 0.8:
            return test
        viper, c = self.chance.choice([("and", "&&"), ("or", "||")])
        return fill(f"{{}} {viper} {{}}", f"{{}} {c} {{}}", test, self.condition())

    def value(self, type: str) -> Twin:
        # A uint8 is promoted to int in between, so it gets one operator at most.
        return self.expression(type, self.chance.choice([0, 1] + [1, 2] * (type != "uint8")))

    def declare(self, depth: int, type: str, value: Twin) -> None:
        self.locals += 1
        name = f"{self.chance.choice(NAMES)}{self.locals}"
        self.emit(depth, fill(f"{name}: {type} = {{}}", f"{SCALARS[type]} {name} = {{}};", value))
        self.places.append(same(name, type))

    def simple_statement(self, depth: int) -> None:
        kind = self.chance.random()
        if kind < 0.25:
            type = self.chance.choice(list(SCALARS))
            self.declare(depth, type, self.value(type))
        elif kind < 0.35 and self.record.functions:
            callee = self.chance.choice(self.record.functions)
            arguments = [self.leaf(each) for each in callee.parameters]
            holes = ", ".join("{}" for _ in arguments)
            c = f"{self.record.name}_{callee.name}(self, {holes})"
            self.declare(depth, callee.result, fill(f"self.{callee.name}({holes})", c, *arguments))
        elif kind < 0.38:
            text = f'"{self.chance.choice(NAMES)} at {len(self.viper)}: %d\\n"'
            c = f"if (fuel < -9) printf({text}, {{}});"
            viper = f"if fuel < -9: stdio.printf({text}, {{}})"
            self.emit(depth, fill(viper, c, self.variable("int")))
        else:
            place = self.chance.choice(self.places)
            operator = self.chance.choice(["=", "=", "+=", "-="])
            form = f"{{}} {operator} {{}}"
            self.emit(depth, fill(form, form + ";", place, self.value(place.type)))

    def block(self, depth: int, head: Twin, tail: str = "}") -> None:
        self.emit(depth, head)
        visible = len(self.places)
        for _ in range(self.chance.randint(1, 4)):
            self.statement(depth + 1)
        del self.places[visible:]
        self.c[-1] += f" {tail}"

    def statement(self, depth: int) -> None:
        kind = self.chance.random() * depth
        if kind < 0.3:
            self.block(depth, fill("if {}:", "if ({}) {{", self.condition()))
            if self.chance.random() < 0.2:
                self.block(depth, fill("elif {}:", "else if ({}) {{", self.condition()))
            if self.chance.random() < 0.4:
                self.block(depth, Twin("else:", "else {"))
        elif kind < 0.4:
            name, end = f"i{depth}", self.chance.randint(2, 40)
            c = f"for (int {name} = 0; {name} < {end}; ++{name}) {{ table[{name}] += 1;"
            self.emit(depth, Twin(f"for {name} in range({end}):", c))
            self.viper.append("    " * (depth + 1) + f"table[{name}] += 1")
            self.block(depth, Twin("", ""))
        elif kind < 0.45:
            head = fill("while fuel > 0 and ({}):", "while (fuel > 0 && ({})) {{", self.condition())
            self.emit(depth, head)
            self.block(depth, Twin("    fuel -= 1", "fuel -= 1;"))
        elif kind < 0.48:
            self.emit(depth, fill("switch {} & 7:", "switch ({} & 7) {{", self.variable("int")))
            for number in self.chance.sample(range(8), 3):
                head = Twin(f"case {number}:", f"case {number}: {{")
                self.block(depth + 1, head, "} break;")
            self.c[-1] += " }"
        else:
            self.simple_statement(depth)

    def method(self) -> None:
        types = ["int", *self.chance.choices(list(SCALARS), k=self.chance.randint(0, 3))]
        result = self.chance.choice(list(SCALARS))
        function = Function(f"{self.chance.choice(NAMES)}_{len(self.viper)}", types, result)
        parameters = dict(zip(self.chance.sample(NAMES, len(types)), types, strict=True))
        self.places = [same(name, type) for name, type in parameters.items()]
        self.places += [Twin(f"self.{n}", f"self->{n}", t) for n, t in self.record.fields.items()]
        self.locals = 0
        viper = ", ".join(f"{name}: {type}" for name, type in parameters.items())
        c = ", ".join(f"{SCALARS[type]} {name}" for name, type in parameters.items())
        owner = self.record.name
        self.emit(
            1,
            Twin(
                f"def {function.name}(self, {viper}) -> {result}:",
                f"{SCALARS[result]} {owner}_{function.name}({owner}* self, {c}) {{",
            ),
        )
        self.viper.append("        global fuel")
        self.emit(2, Twin("if fuel <= 0: return 0", "if (fuel <= 0) return 0;"))
        self.emit(2, Twin("fuel -= 1", "fuel -= 1;"))
        for _ in range(self.chance.randint(2, 12)):
            self.statement(2)
        self.emit(2, fill("return {}", "return {}; }}", self.value(result)))
        self.record.functions.append(function)

    def add_class(self) -> str:
        """Returns the name of a function that exercises the class."""
        names = self.chance.sample(NAMES, self.chance.randint(2, 6))
        name = f"{names[0].title()}{len(self.viper)}"
        self.record = Record(name, {each: self.chance.choice(list(SCALARS)) for each in names})
        self.emit(0, Twin(f"class {name}:", "typedef struct {"))
        for each, type in self.record.fields.items():
            self.emit(1, Twin(f"{each}: {type}", f"{SCALARS[type]} {each};"))
        self.c[-1] += f" }} {name};"
        for _ in range(self.chance.randint(2, 9)):
            self.method()
        self.emit(0, Twin(f"def use_{name}():", f"void use_{name}(void) {{"))
        self.viper.append("    global fuel, checksum")
        self.emit(1, Twin(f"it = {name}(); fuel = 50", f"{name} it = {{0}}; fuel = 50;"))
        for function in self.record.functions:
            arguments = ", ".join("3" for _ in function.parameters)
            viper = f"checksum = checksum * 31 + (it.{function.name}({arguments}) > 9)"
            c = f"{{ int big = {name}_{function.name}(&it, {arguments}) > 9;"
            self.emit(1, Twin(viper, c + " checksum = checksum * 31 + big; }"))
        self.c[-1] += " }"
        return f"use_{name}"


def generate(lines: int, seed: int) -> Twin:
    generator = Generator(seed)
    users: list[str] = []
    while len(generator.viper) + len(users) < lines:
        users.append(generator.add_class())
    generator.emit(0, Twin("def main():", "int main(void) {"))
    for user in users:
        generator.emit(1, Twin(f"{user}()", f"{user}();"))
    generator.emit(1, Twin("print(checksum)", 'printf("%u\\n", checksum); }'))
    return Twin("\n".join(generator.viper) + "\n", "\n".join(generator.c) + "\n")
