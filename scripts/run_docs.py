"""Run the `sh` and `python` blocks of some Markdown pages, so that the manual cannot go stale."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_page(page: Path) -> None:
    """Shell blocks run in turn in an empty folder, then the Python blocks as one program."""
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        for code in (code for language, code in blocks if language == "sh"):
            # Set-up commands belong in the checkout, and .ci/run has run the one that runs the tests.
            if "pytest" not in code:
                where = Path(__file__).parents[1] if code.startswith("python3 -m venv") else folder
                print(f"{page}: {code}", end="", flush=True)
                subprocess.run(["bash", "-ec", code], cwd=where, env=environment, check=True)
        program = "\n".join(code for language, code in blocks if language == "python")
        subprocess.run([sys.executable, "-c", program], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run_page(Path(name))
