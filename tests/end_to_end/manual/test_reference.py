"""The manual's links lead somewhere, and the options, defaults and files that it names are the program's."""

import re

import pytest

from media import ROOT
from pages import ALL_PAGES, GUIDES, anchors_of, blocks_of, inline_code_of, links_of, tables_of

OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*")
# Those of Docker, Slurm and FFmpeg's configure that the text names by themselves.
FOREIGN_OPTIONS = {"--array", "--build-arg", "--cap-drop", "--enable-gpl", "--format", "--gpus"}
FOREIGN_OPTIONS |= {"--stop-timeout", "--user"}
FOLDERS = "app|config|cuda|docker|docs|examples|library|packaging|pipeline|python|scripts|stages|tests"
MADE_BY_THE_READER = "stages/threshold/"


def code_of(page):
    blocks = [block.text.replace("\\\n", " ") for block in blocks_of(page)]
    return inline_code_of(page) + [line for block in blocks for line in block.splitlines()]


@pytest.fixture(scope="module")
def command_options(program):
    """For each command, and "" for all of them: each option's default, or None."""

    def options_of(*command):
        entries = re.split(r"\n +(?:-\w, ?)? *(?=--)", program.command(*command, "--help").stdout)[1:]
        defaults = (re.search(r"\(default:\s+(\S+)\)", entry) for entry in entries)
        return {
            OPTION.match(entry)[0]: found and found[1] for entry, found in zip(entries, defaults, strict=True)
        }

    commands = program.command("--complete", "").stdout.split()
    return {"": options_of()} | {command: options_of(command) for command in commands}


@pytest.fixture(scope="module")
def type_options(program):
    """For each type of `skysift stages`: each option's default, or "", and its help."""
    types = {}
    for entry in re.split(r"\n(?=\w)", program.command("stages").stdout):
        options = re.findall(r"option +(\w+) \(.*?(?:; default (\S+))?\): (.*)", entry)
        types[re.match(r"\w+", entry)[0]] = {name: (default, text) for name, default, text in options}
    return types


def dead_links(page):
    dead = []
    for link in links_of(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors_of(target))):
            dead.append(f"{page}: {link}")
    return dead


def test_links_lead_somewhere():
    assert [link for page in ALL_PAGES for link in dead_links(ROOT / page)] == []


def test_the_links_of_the_installed_manual_do_too(prefix):
    pages = list((prefix / "share/doc/skysift").rglob("*.md"))
    assert len(pages) > len(GUIDES)
    assert [link for page in pages for link in dead_links(page)] == []


def test_the_readme_leads_to_every_guide():
    linked = {link.partition("#")[0] for link in links_of("README.md")}
    assert [page for page in GUIDES if page.startswith("docs/") and page not in linked] == []


def test_the_files_that_are_named_are_there():
    named = re.compile(rf"(?<![\w/.-])(?:{FOLDERS})/[\w./-]+")
    paths = {path for page in ALL_PAGES for code in code_of(page) for path in named.findall(code)}
    assert len(paths) > 30
    missing = [path for path in paths if not (ROOT / path).exists()]
    assert [path for path in missing if not path.startswith(MADE_BY_THE_READER)] == []


def test_the_options_that_are_named_are_the_commands(command_options):
    unknown = []
    every_option = FOREIGN_OPTIONS.union(*command_options.values())
    for page in GUIDES:
        for code in code_of(page):
            if code.startswith("--"):
                unknown += [(page, option) for option in OPTION.findall(code) if option not in every_option]
            for command, words in re.findall(rf"\bskysift ({'|'.join(command_options)}) ([^|&;#]*)", code):
                known = command_options[""] | command_options[command]
                unknown += [(page, option) for option in OPTION.findall(words) if option not in known]
    assert unknown == []


def test_every_command_type_and_option_is_in_a_guide(command_options, type_options):
    words = {word for page in GUIDES for code in code_of(page) for word in re.findall(r"[\w-]+", code)}
    listings = command_options | type_options
    names = {name for owner, options in listings.items() for name in (owner, *options)}
    origins = {name for name in names if name.endswith(("_x", "_y"))}  # fields.md gives their rule.
    assert sorted(names - origins - words - {"", "--help", "--verbose", "--version"}) == []


def test_the_defaults_of_run_are_those_of_its_help(command_options):
    rows = [row for table in tables_of("docs/running.md") for row in table]
    stated = {
        OPTION.search(row[0])[0]: found[1]
        for row in rows
        if OPTION.search(row[0]) and (found := re.search(r"by default (?:`)?(\d+|[a-z-]+(?=`))", row[-1]))
    }
    assert len(stated) > 1
    assert stated == {option: command_options["run"][option] for option in stated}


def agrees(stated, default, text):
    """An option that is unset by default may say in its help what that comes to."""
    if default:
        return stated == default
    return not re.fullmatch(r"[\w.]+", stated) or stated in re.findall(r"[\w.]*\w", text)


def stated_defaults(table):
    """By the options' names. It is None where the table has no such column."""
    header, *rows = table
    stated = {}
    for row in rows:
        names = re.findall(r"`([a-z]\w*)`", row[0])
        cell = row[header.index("Default")].replace("`", "") if "Default" in header else None
        values = cell.split(", ") if cell and cell.count(", ") == len(names) - 1 else [cell] * len(names)
        stated |= dict(zip(names, values, strict=False))
    return stated


def test_each_table_of_options_is_true_of_some_type(type_options):
    tables = [(page, table) for page in GUIDES for table in tables_of(page)]
    tables = [(page, table) for page, table in tables if re.search(r"\boption\b", table[0][0], re.IGNORECASE)]
    assert len(tables) > 20
    for page, table in tables:
        stated = stated_defaults(table)
        faults = [
            [
                name
                for name, value in stated.items()
                if name not in options or not (value is None or agrees(value, *options[name]))
            ]
            for options in type_options.values()
        ]
        assert min(faults, key=len) == [], f"{page}: {stated}"
