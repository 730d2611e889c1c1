import json
import random

import pytest

THINGS = ["kettle", "blanket", "mirror", "ladder", "candle", "basket", "teapot", "cushion", "vase", "clock"]
KINDS = ["Copper", "Woollen", "Round", "Tall", "Scented", "Woven", "Blue", "Small", "Antique"]

CARD = (
    '<li class="card"><a href="{link}"><img src="{picture}"></a><h3>{title}</h3>'
    '<div><span class="now">{cost}</span> <s>$99.00</s></div><button>Buy</button></li>'
)


@pytest.fixture
def shop(tmp_path):
    """Writes a listing page and its records. Returns the page's path and the records."""

    def write(name, count=8, item=CARD, around="<ul>{}</ul>", fields=("title", "cost", "picture")):
        chance, items = random.Random(name), []
        for number, title in enumerate(chance.sample([f"{a} {b}" for a in KINDS for b in THINGS], count)):
            cost = f"${chance.choice((5, 12, 40))}.00"
            items.append(
                {"title": title, "cost": cost, "picture": f"{name}{number}.jpg", "link": f"/{name}/{number}"}
            )
        listing = around.format("".join(item.format(**values) for values in items))
        menu = "<nav><a href='/'>Home</a><a href='/sale'>All under $5.00</a></nav><h1>Results</h1>"
        (path := tmp_path / f"{name}.html").write_text(
            f"{menu}{listing}<footer><p>Post</p><p>$5.00</p></footer>"
        )
        records = [{field: values[field] for field in fields} for values in items]
        path.with_suffix(".json").write_text(json.dumps(records))
        return path, records

    return write
