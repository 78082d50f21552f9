"""Finds the mutants of a Rust file, and writes it again with all of them behind switches."""

from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

TESTS = {"==", "!=", "<", "<=", ">", ">=", "&&", "||"}
OPERATORS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "+": "-", "-": "+", "*": "/", "/": "*"}
ASSIGNMENTS = {"+=": "-=", "|=": "="}
PREDICATES = {"any", "all", "filter", "find", "rfind", "is_some_and", "is_none_or", "is_ok_and"}
PAIRS = [("any", "all"), ("min", "max"), ("is_some_and", "is_none_or"), ("floor", "ceil")]
METHODS = {one: other for pair in PAIRS for one, other in (pair, pair[::-1])}
# Each is replaced by the value that is kindest to the agent.
VALUES = {"Status": "Pass", "Verdict": "No", "Exposure": "Arrived", "Membership": "Inside"}
RESULTS = {
    "bool": ["true", "false"],
    "Result<()>": ["Ok(())"],
    "Option<": ["None"],
    "Vec<": ["Vec::new()"],
    "usize": ["0", "usize::MAX"],
    "u64": ["0"],
    "f64": ["0.0", "1.0"],
}
UNTOUCHED = {"macro_invocation", "const_item", "mod_item", "type_arguments", "array_type"}


@dataclass
class Mutant:
    file: str
    line: int
    change: str


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def method(node: Node | None) -> str:
    function = node.child_by_field_name("function") if node else None
    return text(function.child_by_field_name("field")) if function else ""


def is_test(node: Node) -> bool:
    """Whether the place of an expression, or its form, shows that it is true or false."""
    parent = node.parent
    if not parent or not node.is_named or node.type.startswith("let_") or "comment" in node.type:
        return False
    call = parent.parent.parent if parent.parent else None
    is_body = parent.type == "closure_expression" and parent.child_by_field_name("body") == node
    return (
        parent.child_by_field_name("condition") == node
        or text(node.child_by_field_name("operator")) in TESTS
        or text(parent.child_by_field_name("operator")) in ("&&", "||")
        or (is_body and method(call) in PREDICATES)
        or node.type == "boolean_literal"
    )


def replacements(node: Node) -> Iterator[str]:
    left, operator, right = (
        text(node.child_by_field_name(name)) for name in ("left", "operator", "right")
    )
    if other := (OPERATORS | ASSIGNMENTS).get(operator):
        yield f"{left} {other} {right}"
    if node.type == "call_expression" and (other := METHODS.get(method(node))):
        before, _, after = text(node).rpartition(f".{method(node)}(")
        yield f"{before}.{other}({after}"
    kind, _, value = text(node).partition("::")
    if node.type == "scoped_identifier" and VALUES.get(kind, value) != value:
        yield f"{kind}::{VALUES[kind]}"
    if node.type == "expression_statement" and text(node).endswith(";"):
        yield ""
    if node.type == "block" and node.parent and node.parent.type == "function_item":
        returned = text(node.parent.child_by_field_name("return_type"))
        yield from (value for key in RESULTS if returned.startswith(key) for value in RESULTS[key])


def instrument(file: str, source: bytes, mutants: list[Mutant], unfit: set[int]) -> str:
    """Adds to `mutants`. Those that are `unfit` keep their numbers, and get no switch."""

    def number(node: Node, change: str) -> int | None:
        original = " ".join(text(node).split())[:90]
        mutants.append(Mutant(file, node.start_point.row + 1, f"`{original}` {change}"))
        return None if len(mutants) - 1 in unfit else len(mutants) - 1

    def rewrite(node: Node) -> str:
        if node.type in UNTOUCHED or text(node).startswith("impl fmt::Display"):
            return text(node)
        code, at = "", node.start_byte
        for index, child in enumerate(node.children):
            field = node.field_name_for_child(index)
            is_pattern = node.type == "match_pattern" and field != "condition"
            is_pattern |= field == "pattern" and child.type != "match_pattern"
            code += source[at : child.start_byte].decode()
            code += text(child) if is_pattern else rewrite(child)
            at = child.end_byte
        code += source[at : node.end_byte].decode()

        for other in replacements(node):
            change = f"becomes `{' '.join(other.split())[:90]}`" if other else "is left out"
            if (mutant := number(node, change)) is not None:
                switched = f"if crate::switch::on({mutant}) {{ {other} }} else {{ {code} }}"
                wrapping = {"block": "{{ {} }}", "expression_statement": "{};"}
                code = wrapping.get(node.type, "({})").format(switched)
        for forced in ("true", "false") if is_test(node) else ():
            if text(node) != forced and (mutant := number(node, f"is {forced}")) is not None:
                code = f"crate::switch::force({mutant}, {forced}, {code})"
        return code

    return rewrite(Parser(Language(tree_sitter_rust.language())).parse(source).root_node)
