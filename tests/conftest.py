import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    folder = os.environ.get("NLPSTRUCT_CORPORA")
    if not folder:
        pytest.skip("NLPSTRUCT_CORPORA is not set")
    return Path(folder)
