"""Writes docs/api.md from docs/api.md.in and the public headers.

In api.md.in, a line "@declare HEADER..." stands for the declarations of those headers. Types and functions
come with the first sentence of their /// comment. "@list HEADER..." does the same, but shows the functions
of expressions only as calls, since another page explains them.
"""

import argparse
import difflib
import re
import sys
import textwrap
from dataclasses import dataclass
from itertools import groupby

from headers import ROOT, Declaration, Kind, public_headers, read_header

PAGE = ROOT / "docs/api.md"
WIDTH = 110
GLUE = "\0"
OPERANDS = ("Expr", "Multivector")
DIRECTIVE = re.compile(r"^@(declare|list) (.*)$", re.MULTILINE)


@dataclass
class Row:
    code: str
    comment: str
    members: list[Declaration]


def summary(comment: str) -> str:
    """The first sentence, and the last if it says that the call is collective."""
    first = re.split(r"(?<=[^.]\.) ", comment)[0]
    return f"{first} Collective." if comment.endswith(" Collective.") else first


def plain(text: str) -> str:
    """Leaves out what does not change how a declaration is used."""
    text = re.sub(r"\b(std|detail|opflow)::|\b(inline|constexpr|friend|public) ", "", text)
    return re.sub(r"\bconst ((?:(?!const ).)*?)&", r"\1", text)


def parameters_of(function: Declaration) -> list[str]:
    """Leaves out one that only records the caller's line, and names that repeat their type."""
    given = [plain(p).replace(" = ", "=") for p in function.parameters if not p.endswith("::current()")]
    return [re.sub(r"(\w+)(&?) \1\b", r"\1\2", parameter, flags=re.IGNORECASE) for parameter in given]


def signature(function: Declaration) -> str:
    parameters = ", ".join(parameters_of(function))
    text = f"{plain(function.text)}{function.name}({parameters});"
    if not (template := re.fullmatch(r"template <(\S+) (\w+)>", plain(function.template))):
        return text
    constraint, name = template.groups()
    if not re.search(rf"\b{name}\b", parameters):
        return f"{template[0]} {text}"
    return text if constraint.startswith("class") else re.sub(rf"\b{name}\b", constraint, text)


def one_line(declaration: Declaration) -> str:
    text = plain(declaration.text)
    match declaration.kind:
        case Kind.FUNCTION:
            return signature(declaration)
        case Kind.VARIABLE:
            return re.sub(r"( = (\{\}|0|false)|\{\});", ";", text).replace(" = ", "=")
        case Kind.TYPE if text.startswith("concept"):
            return f"concept {declaration.name};"
        case Kind.TYPE:
            return re.sub(r"(?: : \w+)? \{ (.*?),? \}", r" {\1}", text)
        case Kind.CLASS:
            return f"{declaration.template} {text};".strip()


def is_shown(declaration: Declaration) -> bool:
    if declaration.kind is not Kind.FUNCTION:
        return declaration.is_for_users
    is_routine = declaration.name.startswith("~") or declaration.tail.endswith("= delete;")
    is_routine |= declaration.tail.startswith((" = default;", " &&")) or declaration.name == "operator<=>"
    is_access = "Impl" in "".join([declaration.text, *declaration.parameters])
    return declaration.is_for_users and not is_routine and not is_access


def wrap(text: str, first: str, later: str) -> list[str]:
    """Breaks at spaces, but not at those written as GLUE."""
    lines = textwrap.wrap(text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
    return [line.replace(GLUE, " ") for line in lines]


def above(comment: str, indent: str) -> list[str]:
    return wrap(comment, f"{indent}// ", f"{indent}// ")


def rows(declarations: list[Declaration]) -> list[Row]:
    """Neighbouring variables of one type share a row."""
    found: list[Row] = []
    last_type = None
    for declaration in filter(is_shown, declarations):
        code = one_line(declaration)
        is_data = declaration.kind is Kind.VARIABLE and not code.startswith("const ")
        data_type = code.rpartition(f" {declaration.name}")[0]
        if is_data and data_type == last_type:
            found[-1].code = f"{found[-1].code[:-1]},{code.removeprefix(data_type)}"
        else:
            found.append(Row(code, "" if is_data else summary(declaration.comment), declaration.members))
        last_type = data_type if is_data else None
    return found


def declare(declarations: list[Declaration], indent: str = "") -> list[str]:
    lines: list[str] = []
    for row in rows(declarations):
        if members := declare(row.members, indent + "  "):
            block = [*above(row.comment, indent), f"{indent}{row.code[:-1]} {{", *members, indent + "};"]
            lines += block if indent else ["", *block, ""]
        elif row.comment and len(beside := f"{indent}{row.code}  // {row.comment}") <= WIDTH:
            lines.append(beside)
        else:
            code = re.sub("(?<!,) ", GLUE, row.code)
            lines += above(row.comment, indent) + wrap(code, indent, indent + "    ")
    return lines


def as_call(function: Declaration) -> str:
    """Shows how it is called, without the types of its operands."""
    arguments = [re.sub(r"^(Arg|Expr&?|Multivector) ", "", p) for p in parameters_of(function)]
    if not function.name.startswith("operator"):
        return f"{function.name}({', '.join(arguments)})"
    symbol = function.name.removeprefix("operator")
    return symbol.join(arguments) if len(arguments) == 2 else symbol + arguments[0]


def list_functions(declarations: list[Declaration]) -> list[str]:
    functions = [d for d in declarations if d.kind is Kind.FUNCTION and d.text.startswith(OPERANDS)]
    lines: list[str] = []
    for section, group in groupby(functions, lambda function: function.section):
        calls = "  ".join(as_call(function).replace(" ", GLUE) for function in group)
        lines += [*above(summary(section), ""), *wrap(calls, "", ""), ""]
    return [*declare([d for d in declarations if d not in functions]), "", *lines]


def expand(directive: re.Match[str]) -> str:
    declarations = [d for header in directive[2].split() for d in read_header(header)]
    lines = declare(declarations) if directive[1] == "declare" else list_functions(declarations)
    code = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return f"```c++\n{code}\n```"


def make_page() -> str:
    outline = PAGE.with_suffix(".md.in").read_text(encoding="utf-8")
    named = [header for _, headers in DIRECTIVE.findall(outline) for header in headers.split()]
    public = public_headers()
    if wrong := {header for header in named + public if named.count(header) != public.count(header)}:
        sys.exit(
            f"docs/api.md.in must name each header of opflow.hpp once. See to {', '.join(sorted(wrong))}."
        )
    return DIRECTIVE.sub(expand, outline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, but fail if the page is stale")
    page = make_page()
    if not parser.parse_args().check:
        PAGE.write_text(page, encoding="utf-8")
    elif (stored := PAGE.read_text(encoding="utf-8")) != page:
        print(*difflib.unified_diff(stored.splitlines(), page.splitlines(), lineterm=""), sep="\n")
        sys.exit("docs/api.md is stale. To regenerate it, run: python3 docs/api.py")


if __name__ == "__main__":
    main()
