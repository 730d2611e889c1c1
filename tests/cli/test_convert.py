import gzip

import pytest

CONLLU = (
    "# sent_id = a\n# text = Kim slept\n"
    "1\tKim\t_\t_\tNNP\t_\t2\tnsubj\t_\tChunk=B-NP|Roles=2:B-ARG0\n"
    "2\tslept\t_\t_\tVBD\t_\t0\troot\t_\tRoleset=sleep.01|Roles=2:V|Chunk=B-VP\n\n"
)
PROPS = "-\t(A0*)\nsleep\t(V*)\n\n"


def test_conllu_keeps_every_byte_also_through_gzip_and_folders(cli, tmp_path):
    packed = tmp_path / "a.conllu.gz"
    assert tuple(cli("convert", "-o", packed, stdin=CONLLU.encode())) == (0, "", "")
    assert gzip.decompress(packed.read_bytes()).decode() == CONLLU
    assert tuple(cli("convert", tmp_path, "--to", "conllu")) == (0, CONLLU, "")


@pytest.mark.parametrize(
    ("to", "text", "lost"),
    [
        ("conll2000", "Kim NNP B-NP\nslept VBD B-VP\n\n", "sentence ids, dependency trees, roles"),
        ("props", PROPS, "words, sentence ids, XPOS, dependency trees, chunks, rolesets"),
    ],
)
def test_only_what_is_there_is_reported_lost(cli, to, text, lost):
    result = cli("convert", "--to", to, stdin=CONLLU.encode())
    assert tuple(result) == (0, text, f"warning: {to} cannot hold: {lost}\n")


def test_missing_words_are_never_tagged(cli, tmp_path):
    status, _, errors = cli("tag", stdin=PROPS.encode())
    assert status == 1 and "--words" in errors
    (words := tmp_path / "words").write_text("Kim slept\n")
    status, text, _ = cli("convert", "--words", words, stdin=PROPS.encode())
    assert status == 0 and "# text = Kim slept\n" in text and "Roles=2:B-ARG0" in text


@pytest.mark.parametrize("command", ["tag", "convert"])
def test_bad_sentences_are_counted(cli, command):
    data = (CONLLU.replace("\t2\tnsubj", "\t7\tnsubj") + CONLLU).encode()
    assert cli(command, stdin=data)[0] == 1
    status, text, errors = cli(command, "--skip-bad", stdin=data)
    assert (status, text.count("# text")) == (0, 1)
    assert "<stdin>:3: HEAD" in errors and "skipped 1 malformed sentence\n" in errors
