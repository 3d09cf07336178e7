"""Someone who follows a page: with an empty home folder, a few small inputs, and terminals to type into."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import skysift
from media import ROOT
from pages import blocks_of
from publishing import Process, wait_until
from stand_ins import PASSWORD, StandIns

FRAMES = 6  # In each video that the reader has.
SIZE = (320, 240)
ERROR = "Z error:"  # In skysift's log, after the time.


class Terminal(Process):
    """A shell that keeps its state from one block to the next, and ends at the first command that fails."""

    def __init__(self, folder, env):
        options = {"stdin": subprocess.PIPE, "text": True, "start_new_session": True}
        super().__init__(["bash", "-eo", "pipefail"], folder.parent, cwd=folder, env=env, **options)
        self._typed = 0
        self.type("trap : TERM")  # So that `stop` reaches only the commands.

    def type(self, commands):
        self._typed += 1
        self.popen.stdin.write(f"{{\n{commands}\n}} </dev/null\necho '[done {self._typed}]' >&2\n")
        self.popen.stdin.flush()
        return self

    def wait(self):
        """Waits for the prompt, and returns all that has been printed."""
        self.await_log(rf"\[done {self._typed}\]")
        assert ERROR not in self.log, self.log
        return self.output

    def until(self, condition, what):
        wait_until(lambda: not self.is_running() or ERROR in self.log or condition(), what)
        assert self.is_running() and ERROR not in self.log, self.log

    def stop(self):
        os.killpg(self.popen.pid, signal.SIGTERM)
        return self.wait()

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.communicate()


class Reader(ExitStack):
    """Blocks are picked by a piece of their text. `taken` has those that were."""

    def __init__(self, page, folder, binary, clip, cameras):
        super().__init__()
        self.page, self.folder, self.binary, self._clip = page, folder, binary, clip
        self.out = folder / "skysift-out"
        self.taken = set()
        self.stand_ins = self.enter_context(StandIns(folder, cameras))
        programs = folder / "build/bin"
        programs.mkdir(parents=True)
        (programs / "skysift").symlink_to(binary)
        self.env = os.environ | {
            "HOME": str(folder),
            "PATH": os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "PYTHONUNBUFFERED": "1",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # To pip, this means that there is none.
            "GATE_PASSWORD": PASSWORD,
            "RELAY_PASSWORD": PASSWORD,
            "FLIGHTS": str(folder / "flights"),
        }

    def path(self, name):
        """Where a file that the page names lies. Its folder is made."""
        path = self.folder / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def has_videos(self, *names):
        for name in names:
            shutil.copy(self._clip, self.path(name))

    def has_from_the_checkout(self, name):
        shutil.copytree(ROOT / name, self.path(name), ignore=shutil.ignore_patterns("build", "*.egg-info"))

    def text(self, piece):
        """The first block that has this piece and has not been taken, with the stand-ins in place."""
        found = [block for block in blocks_of(self.page) if piece in block.text and block not in self.taken]
        assert found, f"{self.page} has no further block with {piece!r}"
        self.taken.add(found[0])
        return self.stand_ins.apply(found[0].text)

    def terminal(self):
        terminal = Terminal(self.folder, self.env)
        self.callback(terminal.close)
        return terminal

    def start(self, piece):
        return self.terminal().type(self.text(piece))

    def run(self, piece):
        return self.start(piece).wait()

    def start_own(self, commands):
        """For a step that the page gives in words."""
        return self.terminal().type(self.stand_ins.apply(commands))

    def python(self, piece, before="", after=""):
        """The command that runs a block. Only a page's first one need import skysift."""
        is_first = not any(block.language == "python" for block in self.taken)
        program = ["" if is_first else "import skysift", before, self.text(piece), after]
        return shlex.join(["python", "-c", "\n".join(program)])

    def run_python(self, piece, **around):
        return self.terminal().type(self.python(piece, **around)).wait()

    def recorded(self, name=".", stage=None):
        """The messages of a recording, or of all in a folder."""
        return [message for message in skysift.read(self.out / name) if stage in (None, message.stage)]

    def listing(self):
        """What /sources says on port 8080."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.stand_ins.port(8080)}/sources") as reply:
            return json.load(reply)

    def await_frames(self, terminal, sources):
        """Until so many sources of the run on port 8080 have given frames."""
        terminal.await_log("Serving on")
        terminal.until(lambda: sum(run["frames"] > 1 for run in self.listing()["runs"]) == sources, "frames")
