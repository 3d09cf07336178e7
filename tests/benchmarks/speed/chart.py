"""Draws how many times as fast as each peer skysift is, at 1080p."""

import matplotlib.pyplot as plt
from matplotlib.ticker import FuncFormatter, NullFormatter

BARS = {
    "cuda": {
        "stage/sift": "SIFT",
        "stage/sift_upscale": "SIFT, doubled",
        "stage/match_4096": "Matching 4,096²",
        "stage/census_symmetric": "Census",
        "stage/stereo_8_paths": "Stereo, 8 paths",
        "stage/convolve_general_7": "Convolution, 7 x 7",
        "stage/convolve_general_3": "Convolution, 3 x 3",
        "features/python": "A file to features in Python",
        "frame/jpeg": "A file to JPEGs",
        "frame/video": "A file to H.264",
    },
    "cpu": {
        "doubled/recording": "A file to features, doubled",
        "stage/match_4096": "Matching 4,096²",
        "stage/stereo_4_paths": "Stereo, 4 paths",
        "stage/stereo_8_paths": "Stereo, 8 paths",
        "stage/flow_fast": "Flow",
        "stage/convolve_general_7": "Convolution, 7 x 7",
        "stage/rectify_color": "Rectifying",
        "stage/retarget_exact_one_frame": "Exact seams",
        "stabilize/video": "Stabilising",
        "frame/jpeg": "A file to JPEGs",
        "frame/video": "A file to H.264",
    },
}
TITLES = {"cuda": "GPU", "cpu": "CPU"}


def leads_of(figures, backend):
    """Yields a label, and the ratio to the fastest other program."""
    for work, label in BARS[backend].items():
        if figure := figures.get(f"{backend}/{work}/1080p"):
            others = figure.peers if figure.is_stage else figure.peers | figure.limits
            if others:
                peer = min(others, key=others.get)
                yield f"{label}\n{peer}", others[peer] / figure.milliseconds


def draw(figures, path):
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "skysift"})
    panels = {backend: leads for backend in BARS if (leads := dict(leads_of(figures, backend)))}
    page, (row,) = plt.subplots(
        1, len(panels), figsize=(5 * len(panels), 5), squeeze=False, layout="constrained"
    )
    for axes, (backend, leads) in zip(row, panels.items(), strict=True):
        axes.barh(list(leads), [lead - 1 for lead in leads.values()], left=1, color="#2f6db0")
        for place, lead in enumerate(leads.values()):
            backing = {"color": "white", "pad": 0.5}
            axes.text(1.06 * max(lead, 1), place, f"{lead:.1f}x", va="center", bbox=backing)
        axes.axvline(1, color="black", linewidth=1)
        axes.axvline(2, color="gray", linewidth=1, linestyle=":", zorder=0)
        axes.set(title=TITLES[backend], xscale="log", xlim=(0.7, 64), xticks=[1, 2, 4, 8, 16, 32])
        axes.set_xlabel("Times as fast as the peer, at 1080p")
        axes.xaxis.set(
            major_formatter=FuncFormatter(lambda tick, _: f"{tick:g}"), minor_formatter=NullFormatter()
        )
        axes.tick_params(which="minor", length=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.invert_yaxis()
    page.savefig(path, metadata={"Date": None})
