"""Every operator's accuracy as one Markdown table. Needs TEXFRAME_DATA: ``python -m benchmarks.accuracy``."""

import texframe
from benchmarks.harness import DATA
from texframe import Protocol, Recipe

SETS = {
    "TC10": ("Outex_TC_00010", Protocol(duplicates="exact")),
    "TC12 at 0°": ("Outex_TC_00012_unrotated", Protocol(duplicates="exact")),
    "KTH-TIPS, 40": ("KTH-TIPS", Protocol(train_per_class=40, repeats=10, duplicates="exact")),
    "KTH-TIPS, 5": ("KTH-TIPS", Protocol(train_per_class=5, repeats=10, duplicates="exact")),
    "USPTex, 6": ("USPTex_30", Protocol(train_per_class=6, repeats=10, duplicates="exact")),
}
OPERATORS = ["lbp", "mrlbp", "mdlbp", "ltp", "var", "clbp", "mrelbp", "mdlbp+clbp+mrelbp"]

if not DATA:
    raise SystemExit("set TEXFRAME_DATA to the folder that holds the public datasets")
print("| Recipe | Features |", " | ".join(SETS), "|\n" + "|---" * (2 + len(SETS)) + "|")
for name, recipe in {**{f"`{operator}`": Recipe(operator) for operator in OPERATORS}, "the default": Recipe()}.items():
    results = [texframe.evaluate(DATA / folder, recipe, protocol) for folder, protocol in SETS.values()]
    scores = " | ".join(f"{100 * result.accuracy:.2f}" for result in results)
    print(f"| {name} | {results[0].n_features:,} | {scores} |", flush=True)
for colour in ("channels", "opponent"):
    result = texframe.evaluate(DATA / "USPTex_30", Recipe(colour=colour), SETS["USPTex, 6"][1])
    blanks = " |" * (len(SETS) - 1)
    print(f"| the default, `--colour {colour}` | {result.n_features:,} |{blanks} {100 * result.accuracy:.2f} |")
