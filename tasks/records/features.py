"""The feature templates of records, over the fields of `description.py` and `looks.py`.

`sort` is the node's type: a text, an image, a link, a block, or a piece of a text. The group `template`
memorises the markup of the training sites, and the other groups generalise to new sites.
"""

NODES = {
    "template": [
        "sort + trail",
        "sort + trail + turn",
        "sort + trail + place",
        "sort + trail + column",
        "sort + inner + column",
        "sort + path + column + place",
        "sort + path",
        "sort + classes",
        "sort + inner",
        "sort + inner + parent",
        "sort + kind + parent + grandparent",
        "sort + kind + elder",
        "sort + kind + younger",
        "sort + path + turn + edges",
        "sort + outer + parent",
    ],
    "markup": [
        "sort",
        "sort + tag",
        "sort + tag + top",
        "sort + tag + parent_tag",
        "sort + first_name",
        "sort + last_name",
        "sort + parent_name",
        "sort + each(tags)",
        "sort + each(within)",
        "sort + each(own_hints)",
        "each(hints)",
        "sort + each(parent_hints)",
        "each(near_hints)",
        "each(far_hints)",
    ],
    "text": [
        "phrase",
        "shape",
        "opening",
        "closing",
        "label",
        "sort + length",
        "sort + casing",
        "sort + money + prices + parent_money",
        "sort + after",
    ],
    "image": ["sort + side", "ending", "sort + alt"],
    "repetition": [
        "sort + copies",
        "sort + variety",
        "sort + variety + usual_length",
        "sort + usual_money + variety",
        "twins + size",
        "sort + edges + turn",
    ],
    "cards": [
        "size + images + prices",
        "sort + cards + parent_cards",
        "cards + standing",
        "sort + standing + card_copies",
        "sort + presence + money",
        "sort + price_rank + prices + money",
        "image_rank + variety",
        "sort + varied_rank",
        "sort + text_rank",
        "sort + length_rank",
        "sort + link_rank + pictured",
        "sort + alt + pictured + standing",
    ],
    "offers": [
        "price_type",
        "price_type + offer",
        "offer_rank",
        "offer_rank + last_offer_rank + price_type",
        "offer + variety",
    ],
    "names": ["echo", "echo_rank", "sort + echo_rank + pictured", "heading_rank"],
}

FIELDS = {"contents": ["bias", "images", "prices", "outer"]}
PAIRS = {"neighbours": ["bias"]}
SIBLINGS = {"neighbours": ["alike"]}
