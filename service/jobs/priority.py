"""When processor time or memory runs short, a worker gives way to the web process."""

import os
import re
from contextlib import suppress
from pathlib import Path


def yield_to_predictions() -> None:
    os.nice(19)
    with suppress(OSError):  # Linux only
        Path("/proc/self/oom_score_adj").write_text("1000")


def oom_kills() -> int:
    """How many processes Linux has killed for memory, in containers too. Elsewhere, 0."""
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0
