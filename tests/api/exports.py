"""Compares a library's symbols with the public headers. usage: exports.py missing|private NM LIBRARY

Functions are compared by name and by their number of overloads.
"""

import re
import subprocess
import sys
from collections import Counter

from headers import INTERNAL, Declaration, Kind, public_headers, read_header, walk

DECORATION = re.compile(r"\[abi:\w+\]|^(typeinfo( name)?|vtable|guard variable) for ")


def exported(nm: str, library: str) -> list[tuple[str, bool]]:
    """The name of each overload, and whether its symbol is weak, as those of inline code are."""
    command = [nm, "--dynamic", "--defined-only", "--demangle", library]
    symbols = set()
    for line in subprocess.check_output(command, text=True).splitlines():
        _, kind, symbol = line.split(maxsplit=2)
        if instance := re.match(r"opflow::\w+<([\w:]+)>::", symbol):
            symbol = symbol.replace(f"<{instance[1]}>", "").replace(instance[1], "T")
        symbols.add((DECORATION.sub("", symbol), kind in "WVu"))
    return [(re.sub(r"(?<!operator)\(.*", "", symbol), is_weak) for symbol, is_weak in symbols]


def is_needed(function: Declaration, header: list[Declaration]) -> bool:
    """Users call it, either themselves or through the header's inline code."""
    is_called = any(f"{function.name}(" in other.tail for other in header)
    return function.is_for_users or (is_called and INTERNAL not in function.text)


def main(fault: str, nm: str, library: str) -> None:
    needed: Counter[str] = Counter()
    inline = set()
    for path in public_headers():
        header = list(walk(read_header(path)))
        for declaration in header:
            if declaration.kind is Kind.FUNCTION and not declaration.has_definition:
                needed[declaration.full_name] += is_needed(declaration, header)
            elif declaration.is_for_users:
                inline.add(declaration.full_name)

    symbols = exported(nm, library)
    found = Counter(name for name, is_weak in symbols if not (is_weak and name in inline))
    if fault == "missing":
        # Without its type information, an exception could not be caught by type on every platform.
        errors = {name for name in inline if re.fullmatch(r"opflow::\w*Error", name)}
        wrong = [*(needed - found), *(errors - {name for name, _ in symbols})]
        advice = "Define them, and let nothing declare them or their class before the public header does."
    else:
        wrong = list(found - needed)
        advice = f"Move them out of the public headers, or mark them or their class with {INTERNAL}."
    if wrong:
        sys.exit("\n  ".join([f"These symbols are {fault}:", *sorted(wrong)]) + f"\n{advice}")


if __name__ == "__main__":
    main(*sys.argv[1:])
