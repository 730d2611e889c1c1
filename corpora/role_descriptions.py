"""The descriptions of PropBank's numbered roles, as they are bundled."""

import gzip
import json
from pathlib import Path
from xml.etree import ElementTree

from nlpstruct.roles import DESCRIPTIONS_FILE

from .archives import read_members
from .catalogue import check_build_paths
from .ewt import FRAME_FILES


def build(corpora: Path, output: Path) -> list[str]:
    check_build_paths(corpora, [FRAME_FILES], output)
    described = {
        roleset.get("id", ""): {
            f"ARG{role.get('n')}": " ".join(role.get("descr", "").split())
            for role in roleset.iter("role")
            if role.get("n", "").isdigit()
        }
        for _, content in read_members(corpora / FRAME_FILES, ".xml")
        for roleset in ElementTree.fromstring(content).iter("roleset")
    }
    text = json.dumps(described, sort_keys=True, separators=(",", ":"))
    output.mkdir(parents=True, exist_ok=True)
    (output / DESCRIPTIONS_FILE).write_bytes(gzip.compress(text.encode(), mtime=0))
    return [f"{DESCRIPTIONS_FILE}: {len(described):,} rolesets"]
