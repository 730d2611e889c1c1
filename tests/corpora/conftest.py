import io
import tarfile

import pytest

import nlpstruct
from nlpstruct.corpora.ewt import TREEBANK


@pytest.fixture
def folder(tmp_path):
    """A folder of corpora in which EWT's dev and test splits have one sentence."""
    (tmp_path / TREEBANK["dev"]).parent.mkdir()
    for split in ("dev", "test"):
        nlpstruct.write([nlpstruct.Sentence(["Kim", "rowed", "home", "."])], tmp_path / TREEBANK[split])
    return tmp_path


@pytest.fixture
def add_archive(folder):
    def add(name, members):
        (folder / name).parent.mkdir(exist_ok=True)
        with tarfile.open(folder / name, "w:gz") as archive:
            for path, text in members.items():
                member = tarfile.TarInfo(path)
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))

    return add


@pytest.fixture
def build(cli, folder):
    return lambda name, *options: cli(
        "corpus", "build", name, "--corpora", folder, "-o", folder / "out", *options
    )
