import pytest

from tests.support.installation import Installation


@pytest.fixture
def another(tmp_path, probe):
    """Each call makes an installation with nothing in it."""
    made = []

    def make(**variables):
        made.append(Installation(tmp_path / f"another-{len(made)}", **variables))
        return made[-1]

    yield make
    for installation in made:
        installation.close()
