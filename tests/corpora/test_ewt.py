import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from nlpstruct import formats
from nlpstruct.corpora import ewt_constituents
from nlpstruct.corpora.ewt import build
from nlpstruct.errors import InputError

GAVE_UP = """\
f 0 0 [WORD] NNP (TOP(S(NP*) - - (ARG0*)
f 0 1 [WORD] VBD (VP* give give_up.07 (V*)
f 0 2 [WORD] PRP (NP*) - - (ARG1*)
f 0 3 [WORD] RP (PRT*)))) - - (C-V*)

"""
HELLO = "f 1 0 [WORD] UH (TOP(INTJ*)) - -\n\n"
FRAME_FILE = """<frameset><predicate lemma="give_up"><roleset id="give_up.07" name="prose">
<aliases><alias pos="v">give_up</alias><alias pos="n">giving_up</alias></aliases>
<roles><role n="0" f="pag" descr="prose"/><role n="1" f="PPT"><vnrole vntheta="Theme"/></role>
<role n="m" f="loc"/></roles>
</roleset></predicate></frameset>"""


def write_archive(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def document(name, *texts):
    lines = [f"# newdoc id = email-{name}"]
    for number, text in enumerate(texts):
        lines += [f"# sent_id = {name}-{number}", f"# text = {text}"]
        for i, word in enumerate(text.split()):
            lines.append(f"{i + 1}\t{word}\t{word}\tX\tXX\t_\t{i}\t{'dep' if i else 'root'}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


@pytest.fixture
def sources(tmp_path):
    folder = tmp_path / "corpora"
    (folder / "propbank").mkdir(parents=True)
    (folder / "ud-english-ewt").mkdir()
    skeletons = {"a": GAVE_UP + HELLO + HELLO, "b": HELLO}
    write_archive(
        folder / "propbank/propbank-release-ewt.tar.gz",
        {f"data/google/ewt/email/00/{name}.xml.gold_skel": text for name, text in skeletons.items()},
    )
    write_archive(folder / "propbank/propbank-frames-3.1.tar.gz", {"frames/give.xml": FRAME_FILE})
    for split, text in {
        "train": document("a", "Ada gave it up", "Hello", "Good bye"),
        "dev": document("b", "Hello", "again"),
        "test": document("c", "Hello"),
    }.items():
        (folder / f"ud-english-ewt/en_ewt-ud-{split}.conllu").write_text(text)
    return folder


def test_layers_are_joined_and_unknown_is_not_empty(sources, tmp_path):
    build(sources, tmp_path / "out")
    gave, hello, bye = formats.read(tmp_path / "out/train.conllu")
    (frame,) = gave.frames
    assert (frame.predicate, frame.predicate_tokens, frame.roleset) == (1, (1, 3), "give_up.07")
    assert [(a.label, a.text) for a in frame.arguments] == [("ARG0", "Ada"), ("ARG1", "it")]
    assert [chunk.label for chunk in gave.chunks] == ["NP", "VP", "NP", "PRT"]
    assert hello.frames == []
    for sentence in [bye, *formats.read(tmp_path / "out/dev.conllu")]:
        assert (sentence.frames, sentence.chunks) == (None, None)
    assert json.loads((tmp_path / "out/rolesets.json").read_text()) == {
        "give_up.07": {
            "aliases": [["give_up", "v"], ["giving_up", "n"]],
            "roles": {"ARG0": "PAG", "ARG1": "PPT"},
            "thematic_roles": {"ARG1": "theme"},
        }
    }


def test_the_report_says_why_sentences_are_left_out(sources, tmp_path):
    assert build(sources, tmp_path / "out").lines()[:6] == [
        "train: joined 2 of 3 sentences, with 1 predicate and 5 chunks",
        "  left out 1 sentence that PropBank splits into a different number of words",
        "dev: joined 0 of 2 sentences, with 0 predicates and 0 chunks",
        "  left out 1 document (2 sentences) that PropBank splits into a different number of sentences",
        "test: joined 0 of 1 sentence, with 0 predicates and 0 chunks",
        "  left out 1 document (1 sentence) that PropBank lacks",
    ]


def test_a_damaged_or_missing_source_is_named_and_nothing_is_written(sources, tmp_path):
    archive = sources / "propbank/propbank-frames-3.1.tar.gz"
    archive.write_bytes(archive.read_bytes()[:150])
    with pytest.raises(InputError, match=r"frames-3\.1\.tar\.gz: the archive is damaged"):
        build(sources, tmp_path / "out")
    archive.unlink()
    with pytest.raises(InputError, match="missing propbank/propbank-frames"):
        build(sources, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_real_treebank(corpora, tmp_path):
    report = build(corpora, tmp_path)
    counts = [(split.sentences, split.joined, split.predicates) for split in report.splits.values()]
    assert counts == [(12544, 12515, 40391), (2001, 1940, 4913), (2077, 2058, 4795)]
    assert report.rolesets == 10687
    validator = Path(sys.executable).with_name("udvalidate")
    subprocess.run([validator, "--lang", "en", "--level", "2", tmp_path / "dev.conllu"], check=True)


def test_the_constituents_are_written_with_the_treebanks_words(sources, tmp_path):
    ewt_constituents.build(sources, tmp_path)
    first, second = formats.read(tmp_path / "train.conll2012")
    assert (first.text, second.text) == ("Ada gave it up", "Hello")
    assert first.constituency[:2] == [("NNP", "(TOP(S(NP*)"), ("VBD", "(VP*")]
    assert repr(first.frames) == "[<Frame give_up.07 ARG0='Ada' ARG1='it'>]"
