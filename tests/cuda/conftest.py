import pytest

from widemargin.cuda.availability import find_obstacle


@pytest.fixture(scope="session")
def cupy():
    """CuPy, with a GPU to run on."""
    if obstacle := find_obstacle():
        pytest.skip(f"needs a GPU. {obstacle}")
    return pytest.importorskip("cupy")
