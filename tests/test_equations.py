"""The LaTeX equations. A small reader of LaTeX evaluates them, to compare with the simulation."""

import math
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from test_drawio import constant, drawn, mxfile
from test_events import ball
from test_exports import DIAGRAMS, Gearbox, needs

import cbd
from cbd.cli import main
from cbd.course import block

FORMS = ["continuous", "discrete", "sorted"]
PID = Path(__file__).parents[1] / "examples" / "course" / "pid.drawio"
DT = 0.25
WHERE = r"\qquad \text{where } "


def lines_of(d, form, **options):
    """Each line's equations, without their fonts."""
    text = str(cbd.equations(d, form, **options))
    lines = [line for line in text.splitlines() if line.startswith(r"\cbdline")]
    lines = [re.sub(r"\\(?:mathit|textit)\{(.*?)\}", r"\1", line) for line in lines]
    return [line.split("$")[1::2] for line in lines]


def oscillator(kind, **options):
    """x'' = -x, from two integrators or two derivators."""
    d = cbd.Diagram("oscillator", method="euler")
    d.add("x", block(kind, **options))
    d.add("v", block(kind, **options))
    d.add("minus", block("Negator"))
    d.add("zero", block("Constant", value=0))
    d.add("one", block("Constant", value=1))
    ring = ["minus", "v", "x"] if kind == "Integrator" else ["minus", "x", "v"]
    for source, target in zip(ring, [*ring[1:], "minus"], strict=True):
        d.connect(source, f"{target}.IN1")
    d.connect("zero", "x.IC")
    d.connect("one", "v.IC")
    if options:
        d.add("h", block("DeltaT"))
        d.connect("h", "x.DT")
        d.connect("h", "v.DT")
    d.output("x", d["x"])
    return d


def test_a_line_for_each_block_in_each_form():
    d = oscillator("Derivator")
    assert lines_of(d, "continuous") == [
        [r"x(t) = \frac{d}{dt} minus(t)", "x(0) = zero"],
        [r"v(t) = \frac{d}{dt} x(t)", "v(0) = one"],
        ["minus(t) = - v(t)"],
        ["zero = 0"],
        ["one = 1"],
    ]
    discrete = lines_of(d, "discrete")
    assert discrete[1] == [r"v[k] = \frac{x[k] - x[k - 1]}{\Delta t}", "v[0] = one"]
    first, later = str(cbd.equations(d, "sorted")).split(r"Iteration \(k \ge 1\)")
    assert "\\cbdloop{\n" not in first  # at the start a Derivator reads only its IC
    assert re.search(r"\\cbdloop\{\n(\\cbdline.*\n){3}\}", later)


@pytest.mark.parametrize("kind", ["Integrator", "Derivator"])
def test_a_dt_port_makes_no_difference_in_continuous_time(kind):
    wired = lines_of(oscillator(kind, ports=["DT"]), "continuous")
    assert wired == [*lines_of(oscillator(kind), "continuous"), [r"h = \Delta t"]]


def test_a_step_that_is_not_dt_is_remarked_on():
    d = cbd.Diagram()
    d.add("y", block("Integrator", old=True), d.input("u"), 2, d.constant(0.1, "h"))
    remark = r"\text{in steps of } h"
    assert [r"\frac{d}{dt} y(t) = u(t)", "y(0) = 2", remark] in lines_of(d, "continuous")


def test_only_eulers_method_is_written_as_eulers():
    d = oscillator("Integrator")
    assert lines_of(d, "discrete")[0][0] == r"x[k] = x[k - 1] + \Delta t \cdot v[k - 1]"
    limits = r"_{\left(k - 1\right) \cdot \Delta t}^{k \cdot \Delta t}"
    assert (
        lines_of(d, "discrete", method="rk4")[0][0] == rf"x[k] = x[k - 1] + \int{limits} v(t) \, dt"
    )


def test_a_multiplexer_lists_its_inputs():
    d = cbd.Diagram()
    d.add("m", block("Multiplexer", numberOfInputs=2), *map(d.input, "sab"))
    number = r"\text{if } \operatorname{trunc}\left(s(t)\right)"
    rows = rf"a(t) & {number} = 0 \\ b(t) & {number} = 1"
    assert lines_of(d, "continuous")[3:] == [[rf"m(t) = \begin{{cases}} {rows} \end{{cases}}"]]


@pytest.mark.parametrize("form", ["continuous", "discrete"])
def test_a_library_blocks_states_are_set_in_below_its_line(form):
    d = cbd.Diagram(method="euler")
    u = d.input("u")
    cbd.pid(u, 2, 1, 0.5)
    d.add("seen", block("Scope", k=2), u)
    d.add("log", block("Logging", lev="ERROR"), u)
    starts = [line[0].removeprefix(WHERE + r"\frac{d}{dt} ") for line in lines_of(d, form)]
    names = [re.match(r"(.*?)[(\[]", start.removeprefix(WHERE))[1] for start in starts]
    assert names[:4] == ["u", "pid", "pid.integral", "pid.filter"]
    assert names[-3:] == ["seen", "seen.held", r"\text{required: } u"]
    assert sum(not line[0].startswith(WHERE) for line in lines_of(d, form)) == 4


def test_each_drawn_block_has_a_line_whatever_file_it_is_kept_in(tmp_path):
    parts = {"_c": constant("2 * p + 1"), "_t": "TimeBlock", "_sum": "AdderBlock"}
    parts["y"] = "GainBlock", {"value": "p / 2"}
    cells = drawn("A", "_c.OUT1>_sum.IN1 _t.OUT1>_sum.IN2 _sum.OUT1>y.IN1 y.OUT1>y", parts, p="1")
    (tmp_path / "a.drawio").write_text(mxfile(cells))
    d = cbd.load(tmp_path / "a.drawio")
    lines = [re.sub(r"\\#\d+", "", line[0]) for line in lines_of(d, "continuous")]
    assert lines[1:] == [
        r"y(t) = Adder(t) \cdot \frac{p}{2}",
        r"Adder = 2 \cdot p + 1",
        "Time(t) = t",
        "Adder(t) = Adder + Time(t)",
    ]
    cbd.save(d, tmp_path / "a.json")
    assert lines_of(cbd.load(tmp_path / "a.json"), "continuous") == lines_of(d, "continuous")


def test_names_use_only_what_notebooks_know():
    """MathJax and KaTeX have neither \\char nor \\ensuremath, and then show nothing."""
    d = cbd.Diagram()
    d.constant(1, "θ^2<é")
    assert r"\textit{\(\theta\)\^{}2\(<\)\'{e}} = 1" in cbd.equations(d)._repr_latex_()


# Reading the discrete equations back, as Python.

FUNCTIONS = vars(math) | {"ln": math.log, "min": min, "max": max, "abs": abs}
REWRITES = [
    (r"\\Delta t", "DT"),
    (r"\\cdot", "*"),
    (r"\\infty", "inf"),
    (r"\\times 10\^\{(-?\d+)\}", r"* 1e\1"),
    (r"\\left\|", "abs("),
    (r"\\left\\lfloor", "floor("),
    (r"\\left\[", "float("),
    (r"\\left\(", "("),
    (r"\\right(\)|\||\]|\\rfloor)", ")"),
    (r"\\operatorname\{(\w+)\}", r"\1"),
    (r" = ", " == "),
    (r"\\ne\b", "!="),
    (r"\\le\b", "<="),
    (r"\\ge\b", ">="),
    (r"\\begin\{cases\}", "(("),
    (r"& \\text\{if \}", ") if ("),
    (r"& \\text\{otherwise\}", ") if (True"),
    (r"\\\\", ") else ("),
    (r"\\end\{cases\}", ") else None)"),
]
NAME = (
    r"\\(?:mathit|textit)\{(.*?)\}|\{([a-zA-Z])_\{(\d+)\}\}|(?<![\w\\])(?<!Delta )([a-jl-zA-Z])\b"
)


def as_python(text):
    """With signal(number, step) for each name. Returns the code and the names."""
    names = []

    def numbered(match):
        names.append("".join(filter(None, match.groups())).replace("\\", ""))
        return f"@{len(names) - 1}"

    text = re.sub(NAME, numbered, text)
    text = re.sub(r"@(\d+)(?:\[(.*?)\])?", lambda m: f"signal({m[1]}, {m[2] or 0})", text)
    for pattern, python in REWRITES:
        text = re.sub(pattern, python, text)
    while "{" in text:  # from the innermost braces outward
        before = text
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1) / (\2))", text)
        text = re.sub(r"\{([^{}]*)\}\^(?:\{([^{}]*)\}|(2))", r"(\1) ** (\2\3)", text)
        assert text != before, text
    return text, names


def equations_in(text):
    """The name, the step ("0", "k" or None) and the right side of each, in order."""
    for equation in re.findall(r"\$(.*?)\$", text.partition("\\cbdline{")[2]):
        left, is_equation, right = equation.removeprefix(WHERE).partition(" = ")
        if is_equation:
            step = re.search(r"\[(0|k)\]$", left)
            right = right.removesuffix(r" \quad \text{(a parameter)}")
            yield as_python(left)[1][0], step and step[1], *as_python(right)


def evaluated(code, names, signal, k):
    scope = FUNCTIONS | {"DT": DT, "k": k, "signal": lambda i, step: signal(names[i], step)}
    return eval(code, scope)


@cbd.block
def moving_average(u):
    once = cbd.delay(u)
    return (u + once + cbd.delay(once, initial=u)) / 3


def random_model(seed):
    """The course's blocks and some of ours, with feedback through Delays and Integrators."""
    rng = np.random.default_rng(seed)
    d = cbd.Diagram(method="euler")
    states = [d.delay("a", initial=None), d.integrator("b", initial=None)]
    early = [d.time - 0.6, d.parameter("gain", 0.7), d.constant(-1.5, "c"), cbd.sin(d.tick)]
    signals = [*early, *states]
    pairs = ["Adder", "Product", "Min", "Max", "And", "Or", "LessThan", "Equals"]
    makers = [
        *(lambda a, b, c, kind=kind: block(kind)(a, b) for kind in pairs),
        *(lambda a, b, c, k=k: block(k)(a) for k in ["Negator", "AddOne", "Abs", "Not", "Clamp"]),
        *(lambda a, b, c, k=k: block(k)(a, b) for k in ["Delay", "Integrator", "Derivator"]),
        lambda a, b, c: block("Integrator", old=True)(a, b, c),
        lambda a, b, c: block("Derivator", old=True)(a, b, 1 + c * c),
        lambda a, b, c: block("Multiplexer", numberOfInputs=3)(2.9 * abs(cbd.sin(a)), a, b, c),
        lambda a, b, c: block("Root")(1 + abs(a), 3),
        lambda a, b, c: block("Scope", k=2)(a),
        lambda a, b, c: moving_average(a - b),
        lambda a, b, c: cbd.integral(cbd.derivator(a - (b - c))),
        lambda a, b, c: cbd.pid(a, 2, 1, 0.1, bandwidth=2, high=1),
        lambda a, b, c: cbd.transfer_function(a, [1, 2], [1, 0.5, 0.2], discrete=True),
        lambda a, b, c: cbd.lookup(a, [-1, 0, 2], [3, 1, 2]),
        lambda a, b, c: -(a + b) * -c - (a - c) ** 2 / (1 + b * b),
    ]
    for i in rng.permutation(len(makers))[:12]:
        y = makers[i](*(signals[j] for j in rng.integers(len(signals), size=3)))
        signals.append(cbd.tanh(d.output(f"out{i}", y)))
    states[0].initial = early[rng.integers(4)]
    states[1].initial = states[0]
    states[0].next = signals[-1]
    states[1].derivative = signals[-2]
    return d


@pytest.mark.parametrize("seed", range(12))
def test_the_discrete_equations_give_the_simulations_numbers(seed):
    d = random_model(seed)
    trace = cbd.simulate(d, 6, dt=DT, backend="interpreter")
    rules = {
        (name, step): rest for name, step, *rest in equations_in(str(cbd.equations(d, "discrete")))
    }

    @cache
    def signal(name, k):
        assert k >= 0
        steps = ["0", "k", None] if k == 0 else ["k", None]
        rule = next(rules[name, step] for step in steps if (name, step) in rules)
        return evaluated(*rule, signal, k)

    for name, values in trace.items():
        assert [signal(name, k) for k in range(6)] == pytest.approx(values, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("model", [*range(12), PID])
def test_the_sorted_equations_can_be_evaluated_from_top_to_bottom(model):
    d = cbd.load(model) if model is PID else random_model(model)
    trace = cbd.simulate(d, 6, dt=DT, backend="interpreter")
    first, later = str(cbd.equations(d, "sorted")).split(r"\subsubsection*{Iteration \(k")
    known = {}
    for k in range(6):
        for name, _, code, names in equations_in(later if k else first):
            known[name, k] = evaluated(code, names, lambda *key: known[key], k)
    for name, values in trace.items():
        assert [known[name, k] for k in range(6)] == pytest.approx(values, rel=1e-9, abs=1e-11)


def test_operators_make_one_formula_and_groups_make_sections():
    d = ball()
    with d.group("meter"):
        count = d.delay("n", initial=d["height"])
        count.next = (count - (1 - d["speed"])) * 2
    lines = lines_of(d, "discrete")
    counting = r"meter.n[k] = \left(meter.n[k - 1] - \left(1 - speed[k - 1]\right)\right) \cdot 2"
    assert lines[-1] == [counting, "meter.n[0] = height (output)[0]"]
    assert [r"\frac{d}{dt} speed(t) = -9.81", "speed(0) = 0"] in lines_of(d, "continuous")
    assert r"\subsubsection*{meter}" in str(cbd.equations(d))


def test_equations_can_be_read_only_one_way():
    d = cbd.Diagram()
    v, m, t = d.parameter("v", np.ones(3)), d.parameter("M", np.eye(3)), d.parameter("t", 1)
    d.output("a", v * (m @ v))
    d.output("b", v[::-1][1] + t * d.time)
    with d.group("g"):
        inner = d.constant(1, "c")
    d.output("c", inner - d.constant(2, "g.c"))
    lines = [line[0] for line in lines_of(d, "continuous")]
    assert r"a = v \odot \left({M}\,v\right)" in lines
    assert r"b(t) = v[2{:}{:}-1][1] + \mathsf{t} \cdot t" in lines
    assert "c = g.c - {g.c}_{(1)}" in lines


def test_a_new_primitive_is_written_by_its_symbol():
    d = cbd.Diagram()
    d.output("y", d.put(Gearbox((1, 2)), d.time))
    assert lines_of(d, "continuous") == [[r"y(t) = \operatorname{\text{gear\_box}}\left(t\right)"]]


def test_a_long_chain_is_cut_into_short_lines():
    d = cbd.Diagram()
    y = d.input("u")
    for _ in range(1500):
        y = cbd.where(y > 0, -y, y + y)
    d.output("y", y)
    assert max(len(line[0]) for line in lines_of(d, "sorted")) < 400


def test_the_form_is_for_equations_only(tmp_path):
    with pytest.raises(cbd.DiagramError, match='The choices are "continuous", "discrete"'):
        cbd.export(ball(), tmp_path / "d.tex", form="dt")
    with pytest.raises(cbd.DiagramError, match="only equations have a form"):
        cbd.export(ball(), tmp_path / "d.c", form="sorted")
    assert main(["export", str(PID), "--form", "sorted", "-o", str(tmp_path / "d.tex")]) == 0
    assert (tmp_path / "d.tex").read_text() == str(cbd.equations(cbd.load(PID), "sorted"))


def typeset(folder, file):
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", file]
    result = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout[-600:]
    return result.stdout


@needs("pdflatex")
def test_a_file_typesets_alone(tmp_path):
    cbd.export(DIAGRAMS["awkward"](), tmp_path / "model.tex")
    assert b"Output written" in typeset(tmp_path, "model.tex")


@needs("pdflatex")
def test_files_can_be_input_and_a_notebooks_text_is_latex_too(tmp_path):
    report = [r"\documentclass{article}\usepackage{amsmath}\begin{document}"]
    diagrams = [oscillator("Derivator"), *(build() for build in DIAGRAMS.values())]
    for i, d in enumerate(diagrams):
        for form in FORMS:
            cbd.export(d, tmp_path / f"{form}{i}.tex", form=form)
            report.append(rf"\input{{{form}{i}}}")
    report += [cbd.equations(diagrams[0], form)._repr_latex_() for form in FORMS]
    report.append(r"\typeout{The report goes on.}\end{document}")
    (tmp_path / "report.tex").write_text("\n".join(report))
    assert b"The report goes on." in typeset(tmp_path, "report.tex")
