"""What each network learns when it is given no data."""

from argparse import Namespace
from typing import Any, NamedTuple

from cbd.formats.patterns import Patterns, read_patterns
from cbd.formats.tables import Table, parse_table
from cbd.models.kunzle import P1, P2
from cbd.models.scripts.options import ADVICE


class Classic(NamedTuple):
    title: str
    rows: str  # with blanks between them
    options: dict[str, Any]


AND = Classic("AND", "x1,x2,and 1,1,1 1,-1,-1 -1,1,-1 -1,-1,-1", {})
XOR = Classic("XOR", "x1,x2,xor 0,0,0 0,1,1 1,0,1 1,1,0", {})
TABLES = {
    "heteroassociator": Classic(
        "three pairs of patterns",
        "p1,p2,p3,p4,t1,t2 1,1,1,1,1,1 1,-1,1,-1,1,-1 1,1,-1,-1,-1,1",
        {"target": "t1,t2"},
    ),
    "hebb": AND,
    "perceptron": AND,
    "adaline": AND,
    "mlp": XOR,
    "rbf": XOR,
    "competitive": Classic(
        "Fausett's four vectors",
        "x1,x2,x3,x4 1,1,0,0 0,0,0,1 1,0,0,0 0,0,1,1",
        {"units": 2, "no_scale": True},
    ),
    "som": Classic(
        "colours",
        "red,green,blue,name 0,0,0,black 255,255,255,white 128,128,128,grey 255,0,0,red "
        "0,255,0,lime 0,0,255,blue 255,255,0,yellow 0,255,255,cyan 255,0,255,magenta "
        "255,165,0,orange 0,0,128,navy 0,128,0,green 128,0,128,purple 255,192,203,pink",
        {"no_scale": True},
    ),
    "lvq": Classic(
        "Fausett's five vectors",
        "x1,x2,x3,x4,class 1,1,0,0,1 0,0,0,1,2 0,0,1,1,2 1,0,0,0,1 0,1,1,0,2",
        {"units": 1, "no_scale": True},
    ),
    "instar": Classic(
        "recognising fruit",
        "shape,texture,weight,fruit 1,-1,-1,orange 1,1,-1,apple -1,-1,1,pineapple",
        {},
    ),
    "outstar": Classic(
        "recalling fruit",
        "orange,apple,pineapple,shape,texture,weight 1,0,0,1,-1,-1 0,1,0,1,1,-1 0,0,1,-1,-1,1",
        {"target": "shape,texture,weight"},
    ),
}
LETTERS = {
    "T": "#####/..#../..#../..#../..#..",
    "O": ".###./#...#/#...#/#...#/.###.",
    "X": "#...#/.#.#./..#../.#.#./#...#",
}


def table(options: Namespace) -> Table:
    """The network's example. Its options fill in those that the user did not give."""
    title, rows, defaults = TABLES[options.network]
    print(f"No DATA was given, so this is the classic example: {title}.")
    for name, value in defaults.items():
        if getattr(options, name) is None:
            setattr(options, name, value)
    return parse_table("the example", rows.split(), header=True, advice=ADVICE)


def patterns(network: str) -> Patterns:
    if network == "autoassociator":
        return read_patterns([str(P1), str(P2)])
    print("No DATA was given, so this is the classic example: letters.")
    letters = read_patterns(list(LETTERS.values()))
    letters.names = list(LETTERS)
    return letters
