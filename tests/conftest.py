import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, none of which is committed."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SKDPP_DATA", default))
    if not (folder / "retail.dat").exists():
        pytest.skip(f"no public data in {folder}; set SKDPP_DATA")
    return folder
