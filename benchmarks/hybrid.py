"""The hybrid's accuracy beside its two parts. Needs TEXFRAME_DATA: ``python -m benchmarks.hybrid [OPERATOR]``."""

import sys

import texframe
from benchmarks.harness import DATA
from texframe import Protocol, Recipe

SETS = {
    "TC10": ("Outex_TC_00010", None),
    "TC12 at 0°": ("Outex_TC_00012_unrotated", None),
    "KTH-TIPS, 5": ("KTH-TIPS", 5),
    "UC Merced, 5": ("UCMerced_20", 5),
    "USPTex, 6": ("USPTex_30", 6),
    "Magnetic tiles": ("lists/magnetic_tile_by_tile.csv", None),
}

if not DATA:
    raise SystemExit("set TEXFRAME_DATA to the folder that holds the public datasets")
network, patterns = sys.argv[1] if sys.argv[1:] else "neural", Recipe().completed().operator
recipes = {
    "patterns": "patterns",
    "neural": Recipe(network, base="neural"),
    "hybrid": Recipe(f"{patterns}|{network}", base="hybrid"),
}
print("| Data |", " | ".join(recipes), "|\n" + "|---" * 4 + "|")
for name, (folder, size) in SETS.items():
    protocol = Protocol(train_per_class=size, repeats=10 if size else 1, duplicates="exact")
    found = {result.name: result.accuracy for result in texframe.compare(DATA / folder, recipes, protocol)}
    print(f"| {name} |", " | ".join(f"{100 * found[recipe]:.2f}" for recipe in recipes), "|", flush=True)
