"""A diagram's equations in LaTeX, with a line for each of the user's blocks.

    print(cbd.equations(d, form="sorted"))

`symbols` picks the blocks that have a line, `writing` gives one's equation at a moment from the
`notation` of each primitive, and `forms` lists them. This file puts them on a page.
"""

from typing import get_args

from cbd.build.diagram import Diagram, Method, require_method
from cbd.core.errors import DiagramError, choices
from cbd.formats.exports.latex import tex
from cbd.formats.exports.latex.forms import Form, Run, sections_of

BRACED = 12  # a brace joins at most this many lines, since it cannot break across pages
# LaTeX empties \@nodocument at \begin{document}, so the file can tell whether it is in another.
PAGE = r"""% Typeset this file alone, or \input it into a document that uses amsmath.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\cbdbegin{\begingroup}\def\cbdend{\endgroup}
\else
  \def\cbdbegin{\documentclass{article}\usepackage{amsmath}
    \addtolength{\textwidth}{4cm}\addtolength{\hoffset}{-2cm}
    \begin{document}\section*{TITLE}}
  \def\cbdend{\end{document}}
\fi
\cbdbegin
\par\raggedright\relpenalty=5000 \binoppenalty=1000 \lineskip=3pt
\def\cbdline#1{\par\smallskip\noindent\hangindent=4em{\everymath{\displaystyle}\quad#1}\par}
\def\cbdloop#1{\par\smallskip\noindent
  $\left\{\parbox{0.95\linewidth}{\raggedright\lineskip=3pt #1}\right.$\par}

"""


class Equations:
    """A diagram's equations. A notebook shows them, and `str` gives the text of a .tex file."""

    def __init__(self, diagram: Diagram, form: Form, method: Method) -> None:
        if form not in get_args(Form):
            raise DiagramError(f"there is no form {form!r}.{choices(form, get_args(Form))}")
        self._title = diagram.name
        self._sections = sections_of(diagram, form, method)

    def __str__(self) -> str:
        text = []
        for heading, runs in self._sections:
            if heading:
                text += ["", rf"\subsubsection*{{{heading}}}"]
            for run in runs:
                text += on_page(run)
        start = PAGE.replace("TITLE", tex.text(self._title))
        return start + "\n".join(text).lstrip() + "\n\n\\cbdend\n"

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        rows = []
        for heading, runs in self._sections:
            if heading:
                rows.append(rf"\textbf{{{heading}}}")
            for lines, is_loop in runs:
                texts = [r", \qquad ".join(line) for line in lines]
                rows += [rf"\left\{{ {aligned(texts)} \right."] if is_loop else texts
        return f"$${aligned(rows)}$$"


def on_page(run: Run) -> list[str]:
    lines = [r"\cbdline{" + r",\quad ".join(f"${x}$" for x in line) + "}" for line in run.lines]
    if not run.is_loop:
        return lines
    braced = []
    for first in range(0, len(lines), BRACED):
        braced += [r"\cbdloop{", *lines[first : first + BRACED], "}"]
    return braced


def aligned(rows: list[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(f"& {row}" for row in rows) + "\n\\end{aligned}"


def equations(
    diagram: Diagram, form: Form = "continuous", method: Method | None = None
) -> Equations:
    """The diagram's equations in LaTeX, with a line for each of your blocks.

    Parameters
    ----------
    diagram
        It must have every port connected.
    form
        "continuous" is in the time t, and "discrete" is in the step k. "sorted" is the discrete
        equations in the order of evaluation, for iteration 0 and then for the others.
    method
        For integrators in the last two; by default the diagram's own.

    Returns
    -------
    Equations
        A notebook shows it, and `str` gives the text that `cbd.export` writes to a .tex file.
    """
    return Equations(diagram, form, require_method(method or diagram.method))


def write(diagram: Diagram, name: str, dt: float, method: Method, form: Form = "continuous") -> str:
    return str(Equations(diagram, form, method))
