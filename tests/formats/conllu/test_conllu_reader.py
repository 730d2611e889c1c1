import pytest

from nlpstruct.document import ROOT
from nlpstruct.errors import InputError


def row(number, form, head="_", misc="_"):
    return f"{number}\t{form}\t_\t_\t_\t_\t{head}\t_\t_\t{misc}\n"


def test_every_layer_is_read(parsed, sample):
    first, second = parsed(sample)
    assert (first.source, first.line, first.id) == ("in.txt", 1, "diary-1")
    assert first.new_document and first.new_paragraph and not (second.new_document or second.new_paragraph)
    assert first.heads == [3, 3, 3, ROOT, 3, 3, 3]
    assert first.feats[:3] == ["Number=Sing", "Tense=Past", ""]
    assert [first.text[start:end] for start, end in first.offsets] == first.words
    assert [chunk.text for chunk in first.chunks] == ["Kim", "didn't give", "it", "up"]
    auxiliary, verb = first.frames
    assert (auxiliary.roleset, auxiliary.arguments) == ("do.01", [])
    assert (verb.predicate, verb.predicate_tokens, verb.roleset) == (3, (3, 5), "give_up.07")
    assert [(a.label, a.text) for a in verb.arguments] == [
        ("ARG0", "Kim"),
        ("ARGM-NEG", "n't"),
        ("ARG1", "it"),
    ]
    assert second.words == second.lemmas == ["#", "café", "_", "10 000"]
    assert (second.line, second.feats, second.chunks, second.frames) == (15, [""] * 4, None, None)


def test_what_a_file_never_annotates_is_unknown(parsed):
    [sentence] = parsed("# text = Roles=x\n" + row(1, "Roles=x", misc="OtherRoles=1"))
    token = sentence.tokens[0]
    assert {token.lemma, token.upos, token.xpos, token.feats, token.deprel, sentence.heads[0]} == {None}
    assert (sentence.id, sentence.chunks, sentence.frames) == ("1", None, None)


def test_no_roles_unknown_roles_and_some_roles_differ(parsed):
    word = row(1, "Hi") + "\n"
    sentences = parsed(f"{word}# roles = unknown\n{word}# roles = partial\n{word}")
    assert [(s.frames, s.partial_roles) for s in sentences] == [([], False), (None, False), ([], True)]


def test_the_text_is_rebuilt_when_the_comment_does_not_fit(parsed):
    rows = row("1-2", "du") + row(1, "de") + row(2, "le") + row(3, "pain", misc="SpaceAfter=No") + row(4, "!")
    for comment in ["", "# text = du bon pain!\n", "# text = du pain! Oui.\n"]:
        [sentence] = parsed(comment + rows)
        assert (sentence.text, sentence.offsets) == ("du pain!", [(0, 2), (0, 2), (3, 7), (7, 8)])
    assert parsed("# text = du  pain !\n" + rows)[0].offsets[2:] == [(4, 8), (9, 10)]


@pytest.mark.parametrize(
    "change",
    [
        str.rstrip,
        lambda text: "\n\n" + text.replace("\n\n", "\n \t\n\n\n"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n\n#", "\n\n\ufeff#"),
        lambda text: text.replace("\n\n#", "\n#"),
        lambda text: text.replace("# newpar\n", "# newpar\n\n"),
        lambda text: text.replace("\t", "   "),
        lambda text: text.replace("\t", " \t"),
        lambda text: text.replace("_\n", "_\t\n"),
        lambda text: text.replace("\t_\n", "\t\n"),
        lambda text: "ID\tFORM\tLEMMA\tUPOS\tXPOS\tFEATS\tHEAD\tDEPREL\tDEPS\tMISC\n" + text,
        lambda text: "-DOCSTART- -X- O\n\n" + text,
    ],
)
def test_however_it_was_saved(parsed, written, sample, change):
    assert written(parsed(change(sample), None)) == sample


def test_only_a_line_feed_ends_a_row(parsed):
    words = ["a\u2028b", "c\x85d", "e\x0cf", "2\xa0kg", "#tag"]
    assert parsed("".join(row(i, word) for i, word in enumerate(words, 1)))[0].words == words


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        (row(2, "b", 3), "2: HEAD: 3 is out of range"),
        (row(2, "b", -1), "2: HEAD: '-1' is not"),
        (row(2, "b", 2), "2: HEAD: .*cycle, 2 -> 2"),
        (row(2, "b", 3) + row(3, "c", 4) + row(4, "d", 3), "3: HEAD: .*cycle, 3 -> 4 -> 3"),
        ("2\tb\t_\t_\t_\t_\n", "2: .*found 6 .*before HEAD"),
        ("2\t10 000\t_\t_\t_\t_\t1\t_\t_\n", "2: .*found 9"),
        (row(2, "b", misc="_\tmore"), "2: .*found 11"),
        (row(2, ""), "2: FORM: .*empty"),
        (row(3, "b"), "2: ID: expected 2, found 3"),
        (row(1, "b"), "2: ID: .*blank line"),
        (row("two", "b"), "2: ID: 'two'"),
        (row("2-3", "bc") + row(2, "b"), "2: ID: the range runs past"),
        (row("1-2", "ab") + row(2, "b"), "2: ID: the range 1-2"),
        (row("4.1", "b"), "2: ID: the empty node"),
        (row(2, "b", misc="Chunk=NP"), "2: MISC: 'Chunk=NP'"),
        (row(2, "b", misc="Roles=B-ARG0"), "2: MISC: 'B-ARG0' in Roles"),
        (row(2, "b", misc="Roles=9:B-ARG0"), "2: MISC: .*predicate 9"),
        (row(2, "b", misc="Roles=1:B-ARG0,1:B-ARG1"), "2: MISC: .*two tags"),
        (row(2, "b", misc="Roles=2:B-ARG0"), "2: MISC: .*its own argument"),
        (row(2, "b", misc="Roleset="), "2: MISC: .*Roleset"),
        ("\n# roles = unknown\n" + row(1, "b", misc="Roles=1:V"), "4: MISC: .*unknown"),
    ],
)
def test_a_bad_row_is_named(parsed, rows, error):
    with pytest.raises(InputError, match=f"^in.txt:{error}"):
        parsed(row(1, "a", 0) + rows)
