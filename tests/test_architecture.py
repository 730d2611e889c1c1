"""What must not be imported at start-up. import-linter checks the layers."""

import subprocess
import sys


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, nlpstruct.cli; print(*{'numpy', 'numba', 'spacy', 'pulp'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_making_a_spacy_language_does_not_start_the_engine():
    code = (
        "import sys, spacy; spacy.blank('en');"
        "print(*{'numba', 'nlpstruct.formats', 'nlpstruct.integrations.spacy'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert run.stdout.split() == [b"nlpstruct.integrations.spacy"]
