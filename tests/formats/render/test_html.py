import io
import json
import os
import random
import re
import shutil
import subprocess
from html import unescape

import pytest

from nlpstruct import Frame, Sentence, Span, output
from nlpstruct.render import html

MARKUP = ["<script>alert(1)</script>", '"><img/src=x.png>', "</svg></style><iframe>", "&amp;", "'a'"]
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --dump-dom --window-size=1240,900"""
MEASURE = """<style>section{content-visibility:visible!important}</style><script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = element => element.getBoundingClientRect();
const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
  && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
onload = () => {
  const found = {overlaps: [], outside: []};
  for (const parent of all("svg, .n-flow")) {
    const parts = all("text, .n-span, .n-word", parent), boxes = parts.map(box), frame = box(parent);
    boxes.forEach((a, i) => {
      if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1)
        found.outside.push(parts[i].textContent);
      if (boxes.slice(0, i).some(b => meet(a, b))) found.overlaps.push(parts[i].textContent);
    });
  }
  found.scrolling = all("html, section, .n-tree").filter(e => e.scrollWidth > e.clientWidth + 1).length;
  found.requests = performance.getEntriesByType("resource").length;
  found.elements = [...new Set(all("main *").map(e => e.localName))];
  found.texts = all(".n-text").map(e => e.textContent);
  found.words = all("text:not([class])").map(e => e.textContent);
  document.body.textContent = JSON.stringify(found);
};
</script>"""


def page(sentences):
    stream = io.StringIO()
    output.write(sentences, stream, "html")
    return stream.getvalue()


def text_of(markup):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.S)).split())


def marked_up():
    s = Sentence(MARKUP, source=MARKUP[0], id=MARKUP[1])
    s.upos, s.deprels, s.heads = MARKUP[::-1], list(MARKUP), [-1, 0, 0, 1, 2]
    s.chunks = [Span(s, 0, 2, MARKUP[1])]
    s.frames = [Frame(s, 0, (0,), MARKUP[2], [Span(s, 1, 3, MARKUP[0])])]
    return s


def tangled(size, seed):
    """A random tree, in which many arcs cross."""
    chance = random.Random(seed)
    s = Sentence(chance.choices(["a", "of", ",", "WWW", "harbour", "internationalisation", "über"], k=size))
    order = chance.sample(range(size), size)
    for rank, word in enumerate(order):
        s.heads[word] = chance.choice(order[:rank]) if rank else -1
    s.deprels = chance.choices(["det", "nsubj:pass", "obl:unmarked"], k=size)
    s.upos = chance.choices(["X", "PROPN"], k=size)
    return s


def test_roles_are_named_in_words_and_empty_auxiliaries_are_hidden():
    s = Sentence(["Ada", "has", "given", "it", "up"])
    arguments = [Span(s, 0, 1, "ARG0"), Span(s, 3, 4, "ARG1")]
    s.frames = [Frame(s, 1, (1,), "have.01"), Frame(s, 2, (2, 4), "give_up.07", arguments)]
    shown = text_of(page([s]))
    assert re.search(r"given up give_up.07 Ada ARG0 abandoner has given V it ARG1 project up V", shown)
    assert "have.01" not in shown


def test_a_page_has_a_title_and_names_each_file_once(toy):
    sentences = toy(4)
    for sentence, source in zip(sentences, ["a.txt", "a.txt", "b.txt", "b.txt"], strict=True):
        sentence.source = source
    markup = page(sentences)
    assert (markup.count("<h1>"), markup.count("a.txt"), markup.count("b.txt")) == (1, 1, 1)
    assert re.findall("<h3>(.*?)</h3>", markup) == ["Roles", "Events", "Syntax"] * 4


def test_unknown_layers_are_left_out():
    s = Sentence(["Good", "morning"])
    assert text_of(html.fragment([s])) == "sentence 1 Good morning"
    s.frames, s.xpos = [], ["JJ", "NN"]
    assert text_of(html.fragment([s])).endswith("Roles no predicates Syntax tags Good JJ morning NN")
    assert "no sentences" in page([])


def test_every_word_has_one_labelled_arc_however_the_lines_break():
    s = tangled(40, 0)
    s.deprels = [f"r{i}" for i in range(40)]
    markup = page([s])
    assert markup.count("<svg") > 1
    assert sorted(re.findall(r">(r\d+)</text>", markup)) == sorted(s.deprels)


def test_text_stays_text():
    markup = page([marked_up(), Sentence(["\x1b[31m", "a\u202eb"], source="\udcff.txt")])
    assert not re.search("<script|<img|<iframe|[\x1b\u202e\udcff]", markup)
    assert " ".join(MARKUP) in text_of(markup)


def test_the_styles_of_a_fragment_stay_inside_it(toy):
    style = re.search("<style>(.*)</style>", html.fragment(toy(1)), re.S)[1]
    selectors = [part.strip() for rule in re.findall(r"([^{}]+)\{", style) for part in rule.split(",")]
    assert selectors
    assert all(re.match(r"\.nlpstruct( |$)|@media", selector) for selector in selectors)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser(toy, tmp_path):
    sentences = [marked_up(), *(tangled(40, seed) for seed in range(4)), *toy(495)]
    # The page's policy would stop the measuring script, and would hide a failure to escape.
    markup, policies = re.subn('<meta http-equiv="Content-Security-Policy".*', "", page(sentences))
    path = tmp_path / "page.html"
    path.write_text(markup + MEASURE, encoding="utf-8")
    command = [shutil.which("chromium"), *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    run = subprocess.run([*command, path.as_uri()], capture_output=True, timeout=120, check=True)
    found = json.loads(unescape(re.search("<body>(.*)</body>", run.stdout.decode(), re.S)[1]))
    assert policies == 1
    assert (found["overlaps"], found["outside"], found["scrolling"], found["requests"]) == ([], [], 0, 0)
    text, drawing = (
        {"section", "div", "p", "span", "small", "b", "bdi", "h1", "h2", "h3"},
        {"svg", "path", "text"},
    )
    assert drawing < set(found["elements"]) <= text | drawing | {"table", "thead", "tbody", "tr", "th", "td"}
    assert found["texts"] == [s.text for s in sentences]
    assert found["words"] == [word for s in sentences for word in s.words]
