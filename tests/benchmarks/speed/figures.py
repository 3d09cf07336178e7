"""What the benchmarks measure, and its file."""

import json
from dataclasses import asdict, dataclass, field

from inputs import INPUTS_BY_NAME


@dataclass
class Figure:
    backend: str
    work: str  # "stage/LABEL", or "GRAPH/INTERFACE".
    input: str
    milliseconds: float  # For a frame, after start-up.
    peers: dict[str, float] = field(default_factory=dict)  # Milliseconds of programs that do the same.
    limits: dict[str, float] = field(default_factory=dict)  # Of those that do only the unavoidable part.
    notes: dict[str, float] = field(default_factory=dict)
    goes_by_pixels: bool = True

    @property
    def name(self):
        return f"{self.backend}/{self.work}/{self.input}"

    @property
    def is_stage(self):
        return self.work.startswith("stage/")

    @property
    def per_pixel(self):
        return self.milliseconds / INPUTS_BY_NAME[self.input].pixels


def cost_over_neighbour(figure, figures):
    """How much more a pixel costs than in the tuned neighbour. None if that has no meaning or no figure."""
    neighbour = figures.get(f"{figure.backend}/{figure.work}/{INPUTS_BY_NAME[figure.input].neighbour}")
    return figure.per_pixel / neighbour.per_pixel if neighbour and figure.goes_by_pixels else None


def load(path):
    """The figures by name. The file has a line for each, and a later line replaces an earlier one."""
    lines = path.read_text().splitlines() if path.exists() else []
    figures = (Figure(**json.loads(line)) for line in lines)
    return {figure.name: figure for figure in figures}


def append(figure, path):
    with path.open("a") as file:
        print(json.dumps(asdict(figure)), file=file)
