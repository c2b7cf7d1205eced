"""The dependency graph of one iteration: which of the user's blocks waits for which."""

import os
from pathlib import Path

from cbd.build.listing import Schedule
from cbd.core.errors import DiagramError
from cbd.core.schedule import in_order
from cbd.drawing.dot import label
from cbd.drawing.symbols.marks import FONT, GREY, INK, ORANGE
from cbd.formats.atomic import replacing

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".gv")
MOST_PIECES = 2000  # blocks and arrows; laying out more would take minutes


def draw_dependencies(schedule: Schedule, path: str | os.PathLike[str], iteration: int = 1) -> None:
    """Draw the dependency graph of an iteration, with a frame around each algebraic loop.

    Parameters
    ----------
    path
        Its suffix picks SVG, PNG, PDF, or Graphviz's text (.dot or .gv).
    iteration
        0, or any later one.
    """
    import pygraphviz

    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise DiagramError(f'cannot draw to "{path}": end its name in {", ".join(SUFFIXES)}.')
    graph = schedule.dependencies(iteration)
    is_text = suffix in (".dot", ".gv")
    if not is_text and len(graph) + graph.number_of_edges() > MOST_PIECES:
        problem = f"a dependency graph is drawn with at most {MOST_PIECES:,} blocks and arrows."
        raise DiagramError(problem, remedy="Write it as .dot, which has no limit.")

    title = label(
        f"{schedule.name}: iteration {iteration}", "An arrow leads to a block that waits."
    )
    dot = pygraphviz.AGraph(directed=True, label=title, labelloc="t", fontname=FONT, fontsize=12)
    dot.node_attr.update(shape="box", style="rounded", fontname=FONT, fontsize=11, color=INK)
    dot.edge_attr.update(color=GREY, arrowsize=0.7)
    ids = {name: f"block{number}" for number, name in enumerate(graph)}
    for name in graph:
        kind = graph.nodes[name]["block"].kind.removesuffix("Block")
        dot.add_node(ids[name], label=label(name, "" if name.startswith(kind) else f"({kind})"))
    dot.add_edges_from((ids[source], ids[target]) for source, target in graph.edges)
    for part in in_order(graph.pred):
        if len(part) > 1 or graph.has_edge(part[0], part[0]):
            members = [ids[name] for name in part]
            style = {"label": "algebraic loop", "color": ORANGE, "fontcolor": ORANGE}
            dot.add_subgraph(members, f"cluster_{members[0]}", labeljust="l", **style)
    if suffix == ".png":
        dot.graph_attr.update(dpi=144, size="55,55")  # at most 8,000 pixels a side
    content = dot.string().encode() if is_text else dot.draw(format=suffix[1:], prog="dot")
    with replacing(path) as file:
        file.write(content)
