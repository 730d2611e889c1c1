"""Compare speed, training time and memory with spaCy, UDPipe 1 and CRFsuite, in one run on one core.

Usage: python benchmarks/speed.py [--quick] [--rounds N] [PART ...]

spaCy's model is $SPACY_MODEL, a name or a folder, or else en_core_web_sm. UDPipe's model and the long text
are made once, and kept in build/bench.
"""

import argparse
import sys

import breakdown
import chunkers
import peers
import throughput
from common import IMAGES
from speed_report import Results
from timing import CACHE, Plan, use_one_core

from nlpstruct import NlpstructError

_PARTS = {
    "raw": (throughput.raw_text, ("spacy", "ufal.udpipe", "matplotlib", "onnxruntime", "tokenizers")),
    "sentence": (throughput.one_sentence, ("spacy",)),
    "million": (throughput.million_words, ("spacy",)),
    "chunking": (chunkers.chunking, ("pycrfsuite",)),
    "steps": (breakdown.by_step, ()),
    "length": (breakdown.by_length, ("spacy",)),
    "start-up": (throughput.start_up, ("spacy",)),
}


def run(parts: list[str], plan: Plan) -> None:
    use_one_core()
    CACHE.mkdir(parents=True, exist_ok=True)
    for name in parts:
        _PARTS[name][0](plan, results := Results())
        results.save(f"speed-{name}", IMAGES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(_PARTS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="tiny inputs; writes to build/quick")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="for the main rows; default: 5")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in _PARTS]:
        parser.error(f"unknown part {unknown[0]!r}: choose from {', '.join(_PARTS)}")
    if options.rounds < 1:
        parser.error("there must be at least one round")
    parts = [name for name in _PARTS if name in (options.parts or _PARTS)]
    needed = dict.fromkeys(peer for name in parts for peer in _PARTS[name][1])
    if causes := list(filter(None, map(peers.missing, needed))):
        sys.exit("\n".join(causes))
    try:
        run(parts, Plan(options.quick, 1 if options.quick else options.rounds))
    except NlpstructError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
