"""Gives the tests a cache of their own."""

import os
from collections.abc import Iterator

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EYRIE_CACHE_DIR", os.fspath(tmp_path_factory.mktemp("cache")))
        yield
