"""Every fenced block of the guides is run as it is written, or is listed here with the reason why not.

A page's blocks are followed by the function of its name in walks.py or compiled_walks.py. Graphs need none:
test_graph_examples.py runs them all. A block of the language `text` is only for reading.
"""

import pytest

import compiled_walks
import walks
from pages import GUIDES, blocks_of

# A piece of each block's text. test_reference.py still checks the options and files that they name.
NOT_RUN = {
    "scripts/test.sh": "It runs these tests. .ci/run calls it, and the scripts that stand beside it",
    "docker ": "It needs Docker's engine",
    "systemctl ": "It needs a running systemd",
    "SKYSIFT_ARGUMENTS=": "It needs a running systemd",
    "[Service]": "It needs a running systemd",
    "kubectl ": "It needs a cluster. test_manifests.py runs the pods' commands",
    "tests/cluster/": "It starts a cluster",
    "sbatch ": "It needs Slurm and a GPU",
}


def is_excused(block):
    return block.language in ("text", "yaml") or any(piece in block.text for piece in NOT_RUN)


def name_of(page):
    return page.lower().removeprefix("docs/").removesuffix(".md").replace("/", "_").replace("-", "_")


@pytest.mark.parametrize("page", [page for page in GUIDES if not all(map(is_excused, blocks_of(page)))])
def test_a_reader_gets_what_the_page_promises(reader):
    name = f"follow_{name_of(reader.page)}"
    walk = getattr(walks, name, None) or getattr(compiled_walks, name, None)
    assert walk, f"{reader.page} has examples, but there is no {name}"

    walk(reader)

    left = [block for block in blocks_of(reader.page) if block not in reader.taken and not is_excused(block)]
    assert not left, f"{name} does not run these blocks"


@pytest.mark.parametrize("piece", NOT_RUN)
def test_each_excuse_is_needed(piece):
    assert any(piece in block.text for page in GUIDES for block in blocks_of(page))
