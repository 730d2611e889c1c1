"""Events and `search` from the command line, with the default model."""

import csv
import io

import networkx
import pytest

import nlpstruct

NEWS = """year,text
1990,The village was attacked by rebels. No one attacked the town.
1991,The rebels who attacked the village fled. Soldiers attacked the camp.
1992,"After selling the farm, Ola bought a boat. She gave the job up."
"""


def rows(out):
    return list(csv.DictReader(io.StringIO(out)))


@pytest.fixture
def news(tmp_path):
    (tmp_path / "news.csv").write_text(NEWS)
    return tmp_path / "news.csv"


def test_events_from_a_table(cli, nlp, news):
    events = rows(cli("tag", news, "--to", "events").out)
    assert [
        (r["year"], r["agent_head"], r["negated"]) for r in events if r["lemma"] in ("attack", "sell")
    ] == [
        ("1990", "rebel", "False"),
        ("1990", "one", "True"),
        ("1991", "rebel", "False"),
        ("1991", "soldier", "False"),
        ("1992", "Ola", "False"),
    ]
    in_python = nlpstruct.events(nlp.annotate(nlpstruct.read(news)))
    assert events == [{k: "" if v is None else str(v) for k, v in row.items()} for row in in_python]


def test_search_counts(cli, news):
    status, out, err = cli("search", "attack.01", news, "--count", "agent_head")
    assert (status, out) == (0, '"agent_head","count"\n"rebel","2"\n"soldier","1"\n')
    assert "no facts: 1 (1 negated); --status all takes them" in err
    everything = cli("search", "attack.01", news, "--count", "agent_head", "--status", "all")
    assert everything == (0, '"agent_head","count"\n"rebel","2"\n"one","1"\n"soldier","1"\n', "")
    assert cli("search", "attack", news, "--count", "year", "--negated").out.endswith('"1990","1"\n')
    assert "unknown status 'wished'" in cli("search", "attack", news, "--status", "wished").err
    assert (
        cli("search", "attack ARG0=rebel|one", news, "--no-negated", "--count", "year").out
        == '"year","count"\n"1990","1"\n"1991","1"\n'
    )
    assert [row["patient"] for row in rows(cli("search", "give up", news).out)] == ["the job"]
    assert cli("search", "GIVE UP", news).out == cli("search", "give up", news).out
    assert "the pattern comes first" in cli("search", news).err
    assert cli("search", "attack ARG0=rebel", news, "-o", graph := news.with_suffix(".graphml")).status == 0
    assert list(networkx.read_graphml(graph).edges) == [("rebel", "village")]
    status, out, err = cli("search", "attack", news, "--count", "who")
    assert (status, out) == (2, "") and "choose from source, document, sentence_id, year" in err


@pytest.mark.parametrize("format", ["conllu", "jsonl", "spacy"])
def test_a_tagged_file_is_not_tagged_again(cli, nlp, tmp_path, format):
    document = nlp("Kim bought a boat.")
    document.sentences[0].frames[0].roleset = "buy.99"
    nlpstruct.write(document, path := tmp_path / f"a.{format}")
    assert [row["agent"] for row in rows(cli("search", "buy.99", path).out)] == ["Kim"]
    assert "tag with --confidence" in cli("search", "buy", path, "--min-confidence", "0.5").err


def test_a_minimum_confidence(cli, news):
    everything = rows(cli("tag", news, "--to", "events", "--confidence").out)
    middle = sorted(row["confidence"] for row in everything)[len(everything) // 2]
    kept = rows(cli("tag", news, "--to", "events", "--min-confidence", middle).out)
    assert kept == [row for row in everything if row["confidence"] >= middle] != everything
    assert cli("tag", news, "--min-confidence", "0.5").status == 2
    assert cli("tag", news, "--to", "events", "--min-confidence", "50").status == 2


def test_predicates_by_roleset_and_by_phrase(caplog):
    text = "Rebels attacked the town. She gave the job up. Kim gave Lee a book. We depend on rain."

    def found(*names):
        return [frame.lemma for s in nlpstruct.load(predicates=names)(text) for frame in s.frames]

    assert found("attack.01") == ["attack"]
    assert found("give up") == found("give_up") == ["give up"]
    assert found("give.01", "rain", "depend on") == ["give", "depend", "rain"]
    assert found("attack.77") == []
    assert "does not know the roleset attack.77; it has attack.01" in caplog.text


def test_the_k_best_count_once_and_keep_the_users_rank(cli, tmp_path):
    (table := tmp_path / "ranks.csv").write_text("rank,text\ncolonel,Kim bought a boat.\n")
    events = rows(cli("tag", table, "--k-best", "2", "--to", "events").out)
    assert [(row["meta_rank"], row["rank"]) for row in events] == [("colonel", "1"), ("colonel", "2")]
    cli("tag", table, "--k-best", "3", "-o", tmp_path / "k.conllu")
    assert cli("search", "buy", tmp_path / "k.conllu", "--count", "lemma").out.endswith('"buy","1"\n')


@pytest.mark.parametrize("format", ["conllu", "jsonl", "spacy"])
def test_a_tagged_file_gives_the_documents_keys_and_speakers_of_its_text(cli, tmp_path, format, small_pieces):
    text = '""We sold the mill. We built a school,"" said Ola Berg. Berg paid the workers.\n\n""Kim left.""'
    (table := tmp_path / "a.csv").write_text(f'id,text\nd1,"{text}"\nd2,Berg sold a boat.\n')
    cli("tag", table, "--id-field", "id", "-o", tagged := tmp_path / f"a.{format}")
    for path, flags in ((table, ["--id-field", "id"]), (tagged, [])):
        events = rows(cli("search", "sell|pay|leave", path, *flags).out)
        assert [(row["document"], row["agent_key"], row["speaker"]) for row in events] == [
            ("d1", "we", "Ola Berg"),
            ("d1", "Ola Berg", ""),
            ("d1", "Kim", ""),
            ("d2", "Berg", ""),
        ]


def test_aliases_merge_keys(cli, tmp_path):
    (text := tmp_path / "a.txt").write_text("The Kremlin attacked the plan. Russia attacked the plan.")
    (aliases := tmp_path / "aliases.csv").write_text("\ufeffkremlin, Russia\r\n\r\nMoscow,Russia\r\n")
    for pattern in ("attack", "ARG0=Russia", "ARG0=Moscow"):
        counted = cli("search", pattern, text, "--aliases", aliases, "--count", "agent_key")
        assert counted.out.endswith('"count"\n"Russia","2"\n')
    aliases.write_text("Kremlin,Russia\nMoscow\n")
    assert (
        "aliases.csv:2: expected a variant and its key" in cli("search", "*", text, "--aliases", aliases).err
    )
