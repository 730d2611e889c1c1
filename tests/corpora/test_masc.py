import io
import zipfile

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.corpora import fetching
from nlpstruct.corpora.catalogue import File
from nlpstruct.corpora.ewt import TREEBANK

FILLER = "The_DT ferry_NN left_VBD ._.\n" * 20
FILES = {
    "categories.txt": "written/a.txt blog\nwritten/b.txt email\n"
    "written/wsj_1.txt newspaper\nwritten/c.txt blog\n",
    "written/a.txt": FILLER
    + "\n\"_`` I_PRP do_VBP n't_RB row_VB ,_, \"_'' said_VBD the_DT part_NN -_- time_NN cook_NN ._.\n\n"
    "This_DT sentence_NN is_VBZ held_VBN out_RP ._.\n\nToo_RB short_JJ\n",
    "written/b.txt": "Please_UH call_VB the_DT office_NN today_NN ._.\n",
    "written/wsj_1.txt": "Shares_NNS of_IN boats_NNS rose_VBD ._.\n",
}


def test_the_text_is_restored_and_labelled_without_what_is_held_out(cli, tmp_path):
    result = cli("corpus", "build", "masc", "--corpora", tmp_path, "-o", tmp_path / "built")
    assert (result.status, "corpus fetch ewt masc" in result.err) == (1, True)
    members = {name: text.encode() for name, text in FILES.items()}
    with zipfile.ZipFile(download := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(f"masc_tagged/{name}", content)
    download.seek(0)
    file = File("masc/masc-tagged.tar.gz", "masc.zip", fetching._digest(members), ("*.txt",))
    for name in (file.path, TREEBANK["dev"]):
        (tmp_path / name).parent.mkdir()
    (tmp_path / file.path).write_bytes(fetching._verify(file, {"masc.zip": download}))
    for split in ("dev", "test"):
        nlpstruct.write(
            [Sentence(["This", "sentence", "is", "held", "out", "."])], tmp_path / TREEBANK[split]
        )
    assert cli("corpus", "build", "masc", "--corpora", tmp_path, "-o", tmp_path / "built").status == 0
    [sentence] = nlpstruct.read(tmp_path / "built" / "masc.conllu")
    assert sentence.text == '"I don\'t row," said the part-time cook.'
    assert "say.01" in [frame.roleset for frame in sentence.frames]
