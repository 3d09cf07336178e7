"""The figures as Markdown: a table for each back end's stages and processes, and the gaps, worst first."""

from figures import cost_over_neighbour
from inputs import INPUTS

MOST_OVER_NEIGHBOUR = 1.5
LEAST_OVER_PEER = 2


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n" if rows else ""


def stage_table(backend, figures):
    def cell(figure):
        if figure is None:
            return ""
        if cost := cost_over_neighbour(figure, figures):
            return f"{cost:.2f}x"
        peers = "".join(f"; {name} {number(1000 * time)}" for name, time in figure.peers.items())
        return (
            f"{number(1000 * figure.milliseconds)} ({figure.milliseconds / figure.limits['copy']:.2f}){peers}"
        )

    own = [figure for figure in figures.values() if figure.backend == backend and figure.is_stage]
    inputs = [spec.name for spec in INPUTS if any(figure.input == spec.name for figure in own)]
    rows = [
        [work.removeprefix("stage/"), *(cell(figures.get(f"{backend}/{work}/{name}")) for name in inputs)]
        for work in dict.fromkeys(figure.work for figure in own)
    ]
    title = (
        f"Stages on {backend}: microseconds (over a copy), or the cost of a pixel over the tuned neighbour's"
    )
    return table(title, ["Stage", *inputs], rows)


def process_table(backend, figures):
    def row(figure):
        cost = cost_over_neighbour(figure, figures)
        others = {**figure.peers, **figure.limits}.items()
        return [
            figure.work,
            figure.input,
            number(1000 / figure.milliseconds),
            f"{cost:.2f}x" if cost else "",
            "; ".join(
                f"{name} {number(1000 / time)} ({time / figure.milliseconds:.2f}x)" for name, time in others
            ),
            "; ".join(f"{number(value)} {name}" for name, value in figure.notes.items()),
        ]

    rows = [row(figure) for figure in figures.values() if figure.backend == backend and not figure.is_stage]
    return table(
        f"Whole processes on {backend}", ["Work", "Input", "fps", "A pixel", "Beside it", "Notes"], rows
    )


def gaps_of(figure, figures):
    """Yields by how much an aim is missed, and what was measured."""
    cost = cost_over_neighbour(figure, figures)
    if cost and cost > MOST_OVER_NEIGHBOUR:
        yield cost / MOST_OVER_NEIGHBOUR, f"a pixel costs {cost:.2f} times the tuned neighbour's"
    for name, time in figure.peers.items():
        if (lead := time / figure.milliseconds) < LEAST_OVER_PEER:
            yield LEAST_OVER_PEER / lead, f"{lead:.2f} times as fast as {name}"


def gap_table(figures):
    gaps = [(size, name, text) for name, figure in figures.items() for size, text in gaps_of(figure, figures)]
    return table("Gaps", ["Case", "Measured"], [[name, text] for _, name, text in sorted(gaps, reverse=True)])


def markdown(figures):
    backends = dict.fromkeys(figure.backend for figure in figures.values())
    tables = [make(backend, figures) for backend in backends for make in (stage_table, process_table)]
    return "".join(tables) + gap_table(figures)
