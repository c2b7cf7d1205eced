"""The rules that keep the code readable."""

import ast
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parents[1]
RINGS = [
    "core", "lazy", "blocks", "build", "standard", "course", "rewrite", "solvers", "backends",
    "run", "formats", "drawing", "__init__", "pycbd", "cli", "__main__", "models",
]  # fmt: skip


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(path): path for path in ROOT.glob("cbd/**/*.py")}
FILES = {name: path for name, path in FILES.items() if not name.startswith("cbd.models.")}
TREES = {name: ast.parse(path.read_bytes()) for name, path in FILES.items()}


def imports(name, statements):
    package = name if FILES[name].name == "__init__.py" else name.rpartition(".")[0]
    for statement in statements:
        if isinstance(statement, ast.Import):
            found = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            base = package.rsplit(".", statement.level - 1)[0] if statement.level else None
            module = ".".join(filter(None, [base, statement.module]))
            inside = [f"{module}.{alias.name}" for alias in statement.names]
            found = [each if each in FILES else module for each in inside]
        else:
            continue
        yield from (module for module in found if module.partition(".")[0] == "cbd")


def ring(module):
    return RINGS.index([*module.split("."), "__init__"][1])


def test_imports_point_inward_even_inside_functions():
    pairs = [(name, used) for name in FILES for used in imports(name, ast.walk(TREES[name]))]
    assert len(pairs) > 300
    assert [(name, used) for name, used in pairs if ring(used) > ring(name)] == []


def test_no_module_loads_one_that_loads_it():
    graph = nx.DiGraph((name, used) for name in FILES for used in imports(name, TREES[name].body))
    assert len(graph) > 100
    assert list(nx.simple_cycles(graph)) == []


def test_only_the_graph_changes_its_nodes():
    fields = {"block", "inputs", "role", "origin", "original", "nodes"}
    writes = []
    for name, tree in TREES.items():
        if not {"cbd.core.node", "cbd.build.diagram", "cbd"} & set(imports(name, tree.body)):
            continue
        for target in ast.walk(tree):
            if not isinstance(getattr(target, "ctx", None), ast.Store):
                continue
            if isinstance(target, ast.Subscript):
                target = target.value
            if isinstance(target, ast.Attribute) and target.attr in fields:
                holder = ast.unparse(target.value)
                if holder != "self" and "group" not in holder:
                    writes.append(name)
    assert set(writes) == {
        "cbd.core.graph", "cbd.build.shapes", "cbd.build.editing", "cbd.build.hierarchy",
        "cbd.build.pickling",
    }  # fmt: skip
