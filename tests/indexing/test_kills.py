import ast
import subprocess
import sys
from collections import Counter


def test_fifty_kills_leave_libraries_that_open_search_and_resume(tmp_path):
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.kills", tmp_path / first, first, "25"],
            stdout=subprocess.PIPE,
            text=True,
        )
        for first in ("0", "25")
    ]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0]
    killed = sum((Counter(ast.literal_eval(output)) for output in outputs), Counter())
    # A kill that comes after the end shows nothing.
    assert min(killed[stage] for stage in ("import", "training", "migration")) >= 2
