"""Users' files that were once misread or refused, run as their own check runs them."""

import re
import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.external
def test_every_users_case_is_read_rightly(shared):
    cases = list((shared / "cases").glob("*/case.json"))
    done = subprocess.run([sys.executable, shared / "cases/check"], capture_output=True, text=True)
    assert re.search(rf"\b{len(cases)} passed", done.stdout), done.stdout + done.stderr
    assert cases
    assert done.returncode == 0
