import pytest
from support.clips import QUICK

import mm_bert


@pytest.fixture(scope="session")
def hears_and_sees(videos, extractors, backbone, tmp_path_factory):
    """The folder of a CHFN that takes recordings."""
    folder = tmp_path_factory.mktemp("hears-and-sees")
    mm_bert.train(videos, folder, backbone=backbone, extractors=extractors, **QUICK)
    return folder
