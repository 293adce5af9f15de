"""Time `burden skill audit`, process start included.

    python benchmarks/skill_audit.py CORPUS...

Exits 1 if the corpora together take 5 s of CPU or more.
"""

import sys

from skill_check import compare
from targets import print_targets

if __name__ == "__main__":
    medians = compare([["burden", "skill", "audit", corpus] for corpus in sys.argv[1:]], runs=3)
    sys.exit(print_targets({"under 5 s of CPU": sum(cpu for _, cpu, _ in medians) < 5}.items()))
