"""Reads the declarations of the public headers. It relies on the layout that clang-format gives them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INTERNAL = "OPFLOW_INTERNAL"
OWN_USE = "For opflow's own use"

FUNCTION = re.compile(r"([^=(]*?)(operator\(\)|operator\b[^(]+|~?\w+)\(")
NAMED = re.compile(r"(?:enum class|using|concept) (\w+)")


class Kind(Enum):
    CLASS = auto()
    FUNCTION = auto()
    VARIABLE = auto()
    # An enumeration, an alias or a concept.
    TYPE = auto()


@dataclass
class Declaration:
    kind: Kind
    name: str
    # On one line. That of a function ends before its name, and that of a class before its brace.
    text: str
    parameters: list[str] = field(default_factory=list)
    # What follows a function's parameters: qualifiers, initializers and any body.
    tail: str = ""
    members: list["Declaration"] = field(default_factory=list)
    template: str = ""
    # The namespaces and classes around it, as in "opflow::Mesh".
    scope: str = ""
    # Its /// comment, and the last // comment before it.
    comment: str = ""
    section: str = ""
    # False if it is private, in the namespace detail, marked as internal, or for opflow's own use.
    is_for_users: bool = True

    @property
    def full_name(self) -> str:
        return f"{self.scope}::{self.name}"

    @property
    def has_definition(self) -> bool:
        return self.tail.endswith(("}", "= default;", "= delete;"))


def public_headers() -> list[str]:
    return re.findall(r"#include <opflow/(.*)>", (ROOT / "opflow.hpp").read_text(encoding="utf-8"))


def read_header(path: str) -> list[Declaration]:
    """The declarations in the header's namespaces. Those within a class are its members."""
    text = (ROOT / path).read_text(encoding="utf-8").replace("\\\n", "")
    text = text.replace("OPFLOW_BEGIN_API", "namespace opflow {").replace("OPFLOW_END_API", "}")
    return read_scope((line.strip() for line in text.splitlines()), "", is_public=True)


def walk(declarations: list[Declaration]) -> Iterator[Declaration]:
    for declaration in declarations:
        yield declaration
        yield from walk(declaration.members)


def read_scope(lines: Iterator[str], scope: str, is_public: bool) -> list[Declaration]:
    """Reads up to the closing brace."""
    found: list[Declaration] = []
    comment = section = template = previous = ""
    for line in lines:
        if line.startswith("///"):
            comment = f"{comment} {line[4:]}".strip()
        elif line.startswith("//"):
            section = section if re.match("//(?!/)", previous) else line[3:]
        elif line.startswith(("template <", "requires")):
            template = template or line
        elif line in ("public:", "protected:", "private:"):
            is_public, section = line == "public:", ""
        elif line.startswith("}"):
            break
        elif line.startswith("namespace"):
            name = line.split()[1]
            found += read_scope(lines, f"{scope}::{name}".lstrip(":"), is_public=name != "detail")
        elif line and not line.startswith("#"):
            if declaration := read_declaration(line, lines, scope):
                declaration.template, declaration.comment, declaration.section = template, comment, section
                is_internal = INTERNAL in declaration.text or section.startswith(OWN_USE)
                declaration.is_for_users = is_public and not is_internal
                found.append(declaration)
            comment = template = ""
        previous = line
    return found


def read_declaration(line: str, lines: Iterator[str], scope: str) -> Declaration | None:
    """Gives nothing for a forward declaration, a friend class or inherited constructors."""
    if opening := re.fullmatch(rf"((class|struct) (?:{INTERNAL} )?(\S+).*) \{{", line):
        text, keyword, name = opening.groups()
        members = read_scope(lines, f"{scope}::{name}", is_public=keyword == "struct")
        return Declaration(Kind.CLASS, name, text, members=members, scope=scope)

    text = without_comment(line)
    while depth(text, "({", ")}") > 0 or not text.endswith((";", "}")):
        text = f"{text} {without_comment(next(lines))}".strip()
    text = re.sub(r"explicit(\(.*?\))? |\[\[\w+\]\] ", "", text).replace("( ", "(")
    if re.fullmatch(r"(friend |enum )?(class|struct) [^{]*|using \w+::\w+;", text):
        return None
    if named := NAMED.match(text):
        return Declaration(Kind.TYPE, named[1], text, scope=scope)
    function = FUNCTION.match(text)
    if not function or depth(function[1]) > 0:
        return Declaration(Kind.VARIABLE, re.findall(r"(\w+)(?: =|\{|;)", text)[0], text, scope=scope)

    end = next(i for i in range(function.end(), len(text)) if depth(text[function.end() : i + 1]) < 0)
    if text.startswith("friend "):
        scope = scope.rpartition("::")[0]
    parameters = split_parameters(text[function.end() : end])
    return Declaration(Kind.FUNCTION, function[2], function[1], parameters, text[end + 1 :], scope=scope)


def without_comment(line: str) -> str:
    return line.partition("//")[0].strip()


def depth(text: str, opening: str = "({<", closing: str = ")}>") -> int:
    """How many brackets the text leaves open."""
    return sum(map(text.count, opening)) - sum(map(text.count, closing))


def split_parameters(text: str) -> list[str]:
    parameters: list[str] = []
    for part in filter(None, text.split(", ")):
        if parameters and depth(parameters[-1]) > 0:
            parameters[-1] += f", {part}"
        else:
            parameters.append(part)
    return parameters
