import json
import subprocess

import pytest


def memmoat(*args):
    """Runs the command line, as the person, on the test server's store."""
    output = subprocess.run(
        ["env", "-u", "MEMMOAT_SERVER", "memmoat", "--json", *args], check=True, capture_output=True
    )
    return json.loads(output.stdout)


@pytest.fixture
def person():
    return memmoat


@pytest.fixture
def new_token(request):
    """Each token has a session of its own, as an agent has after a restart."""
    agent = request.node.name[:60].replace("[", "-").rstrip("]")
    return lambda: memmoat("token", "create", f"t{next(COUNTER)}", "--agent", agent)["token"]


COUNTER = iter(range(1000))
