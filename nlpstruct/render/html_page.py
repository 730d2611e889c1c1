"""The style sheet, page template and escaping that all HTML views share."""

import re
from html import escape

# Browsers drop controls, overrides would reorder the rest of the line, and surrogates cannot be saved.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# Every rule starts at `.nlpstruct`, and sets its own colours, so that it neither affects nor inherits
# a notebook's styles. `content-visibility` lets the browser skip sentences that are off the screen.
STYLE = """<style>
.nlpstruct{font:15px/1.4 Arial,Helvetica,sans-serif;color:#1c2330;background:#fff;text-align:left;
 max-width:1160px;margin:0 auto;padding:4px 16px;overflow-wrap:anywhere}
.nlpstruct h1{font-size:22px;margin:20px 0 8px}
.nlpstruct h2{font-size:18px;margin:24px 0 8px}
.nlpstruct p{margin:4px 0}
.nlpstruct section{padding:12px 0;content-visibility:auto;contain-intrinsic-size:auto 400px}
.nlpstruct section+section{border-top:1px solid #c5ccd6}
.nlpstruct .n-note{color:#596475;font-size:12px;font-weight:400}
.nlpstruct .n-text{font-size:18px;margin:2px 0 8px}
.nlpstruct .n-tree{overflow-x:auto}
.nlpstruct svg{display:block;margin:6px 0;max-width:100%;height:auto;text-anchor:middle}
.nlpstruct text{fill:#1c2330;font-size:15px}
.nlpstruct path{fill:none;stroke:#66758a;stroke-width:1.1}
.nlpstruct .n-tag,.nlpstruct .n-far{font-size:11px;fill:#596475}
.nlpstruct .n-far{font-style:italic}
.nlpstruct .n-rel{font-size:11px;fill:#1d4f91;stroke:#fff;stroke-width:6;stroke-linejoin:round;
 paint-order:stroke}
.nlpstruct .n-row{display:flex;flex-wrap:wrap;gap:0 12px;padding:5px 0;border-top:1px solid #edf0f4}
.nlpstruct .n-name{flex:0 0 104px;padding-top:3px;font-weight:700}
.nlpstruct .n-name .n-note{display:block}
.nlpstruct .n-flow{flex:1 1 260px;min-width:0;display:flex;flex-wrap:wrap;gap:4px;align-items:flex-start}
.nlpstruct .n-word{padding:3px 0;color:#596475}
.nlpstruct .n-span{padding:2px 6px;border-radius:4px;border:1px solid #0002;background:#eef1f5}
.nlpstruct .n-span small{display:block;font-size:11px;color:#38424f}
.nlpstruct .n-blue{background:#d6e9fb}
.nlpstruct .n-orange{background:#fde3c0}
.nlpstruct .n-green{background:#d5f0df}
.nlpstruct .n-purple{background:#ece2f8}
.nlpstruct .n-predicate{background:#27344a;color:#fff;font-weight:700}
.nlpstruct .n-predicate small{color:#e2e8f2;font-weight:400}
.nlpstruct .n-span.n-wrong{outline:2px dashed #c01c28;outline-offset:-1px}
.nlpstruct path.n-wrong{stroke:#c01c28;stroke-width:1.8;stroke-dasharray:5 2}
.nlpstruct text.n-wrong{fill:#c01c28;font-weight:700}
.nlpstruct .n-pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr));gap:24px}
.nlpstruct .n-trees{display:flex;flex-wrap:wrap;gap:0 48px}
.nlpstruct .n-pair>div{min-width:0}
.nlpstruct pre{font-size:13px;margin:8px 0;overflow-x:auto}
.nlpstruct summary{cursor:pointer;font-weight:700;margin:8px 0}
</style>"""

WIDTH = 1160
"""The width of a line in pixels, as in the style sheet."""

CLOSING = "</main>\n</body>\n</html>\n"


def visible(text: str) -> str:
    """Return the text on one line, with backslash escapes for unsafe characters."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))


def safe(text: str) -> str:
    """Escape text for use in HTML."""
    return escape(visible(text))


def opening(title: str) -> str:
    """Return the start of a page. Its security policy forbids scripts and requests."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f'<title>{escape(visible(title))}</title>\n{STYLE}\n</head>\n<body>\n<main class="nlpstruct">\n'
    )
