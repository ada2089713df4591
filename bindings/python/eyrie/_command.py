"""The `eyrie` command, in this process or in a child.

Only a process that runs the command loads LLVM, since two LLVMs in one process can crash.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any, NoReturn

from . import _native
from ._errors import InternalError, StoppedError

PACKAGE = Path(__file__).parent

# The child imports the extension alone, so it starts quickly and needs nothing on its path.
CHILD = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:2]
import _native
sys.exit(_native.main(["eyrie", *sys.argv[2:]], None, _native.__file__))
"""


def main() -> NoReturn:
    """Runs the command that this process was started with."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(own_llvm())
    is_script = not sys.argv[0].endswith("__main__.py")
    script = sys.argv[0] if is_script else Path(sysconfig.get_path("scripts"), "eyrie")
    found = shutil.which(script)
    words = sys.argv if is_script else ["eyrie", *sys.argv[1:]]
    sys.exit(_native.main(words, found and os.path.realpath(found), _native.__file__))


def own_llvm() -> dict[str, str]:
    """The variable that chooses the package's LLVM, unless the user has chosen another."""
    folder = PACKAGE / "llvm"
    is_wanted = not os.environ.get("EYRIE_LLVM") and any(folder.glob("libLLVM*"))
    return {"EYRIE_LLVM": str(folder)} if is_wanted else {}


def report(words: list[str], piped: bytes) -> dict[str, Any]:
    """What the command prints as JSON. Its progress goes to this process's standard error.

    The child ignores Ctrl-C: it is killed if this process's handler raises an exception.
    """
    command = [sys.executable, "-P", "-S", "-c", CHILD, str(PACKAGE), *words]
    child = subprocess.run(
        command, input=piped, stdout=subprocess.PIPE, env=os.environ | own_llvm()
    )
    if child.returncode == -signal.SIGKILL:
        raise StoppedError("the compiler was killed, perhaps because memory ran out")
    try:
        return dict(json.loads(child.stdout))
    except ValueError:
        status = child.returncode
        raise InternalError(f"a bug in eyrie: the compiler ended with status {status}") from None
