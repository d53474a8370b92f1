"""The reference still shows each name in promised.txt, since users' programs may rely on them."""

import re
import sys
from pathlib import Path

from headers import ROOT

blocks = re.findall(r"```c\+\+\n(.*?)```", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.DOTALL)
shown = set(re.findall(r"\w+", re.sub("//.*", "", "".join(blocks))))
promised = Path(__file__).with_name("promised.txt").read_text(encoding="utf-8").split()
if lost := [name for name in promised if name not in shown]:
    sys.exit(f"docs/api.md no longer shows {', '.join(lost)}")
