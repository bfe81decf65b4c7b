"""Peak memory of importing a large Telegram export.

python -m benchmarks.large_import --megabytes 1000
"""

import argparse
import json
import random
import resource
import string
import subprocess
import sys
import time
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

_WORDS, _PEOPLE, _START = 50_000, 200, 1_600_000_000
_FACT_SHARE = 0.02


def write_export(file: IO[str], size: int) -> int:
    """One supergroup, laid out as Telegram Desktop does it. Returns the number of messages."""
    rng = random.Random(0)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(_WORDS)
    ]
    zipf = list(accumulate(1 / rank for rank in range(1, _WORDS + 1)))
    written = file.write('{"name": "Big", "type": "private_supergroup", "id": 1, "messages": [')
    count = 0
    while written < size:
        count += 1
        text = " ".join(rng.choices(words, cum_weights=zipf, k=rng.randint(3, 40)))
        if rng.random() < _FACT_SHARE:
            text = f"I {rng.choice(('love', 'live in', 'work at'))} {rng.choice(words)}"
        sender, at = rng.randrange(1, _PEOPLE), _START + 60 * count
        message = {
            "id": count,
            "type": "message",
            "date": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)),
            "date_unixtime": str(at),
            "from": f"Person {sender}",
            "from_id": f"user{sender}",
            "text": text,
            "text_entities": [{"type": "plain", "text": text}],
        }
        written += file.write(("," if count > 1 else "") + json.dumps(message, indent=3))
    file.write("]}")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    megabytes = parser.parse_args().megabytes
    with TemporaryDirectory() as folder:
        export, workspace = Path(folder, "result.json"), Path(folder, "workspace")
        with export.open("w") as file:
            count = write_export(file, megabytes * 10**6)
        command = ["-m", "openclaw_memory", "import", export, "--workspace", workspace, "--json"]
        output = subprocess.run([sys.executable, *command], stdout=subprocess.PIPE, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = usage.ru_utime + usage.ru_stime
    print(
        f"{megabytes:,} MB, {json.loads(output.stdout)['taken']['messages']:,} of {count:,} "
        f"messages taken: peak {peak / 10**6:.0f} MB, {seconds:.0f} s of CPU"
    )


if __name__ == "__main__":
    main()
