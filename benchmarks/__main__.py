"""Prints each section as a Markdown table. The exit status is 1 if a target was missed."""

import argparse
import os
import sys
from importlib import import_module

# As the command line does; every peer here shares work among the cores by other means too.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

MODULES = {
    "operators": ["headline", "settings", "shapes", "splitters", "threads", "builds"],
    "learners": ["selectors", "classifiers", "many_parts"],
    "commands": ["files", "commands", "paper", "huge_image", "huge_colour_image", "many_images", "many_files"],
    "duplicates": ["duplicates"],
    "neural": ["neural"],
    "defects": ["defects", "defects_memory"],
    "volumes": ["volumes"],
}
SECTIONS = {section: module for module, sections in MODULES.items() for section in sections}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"by default all: {', '.join(SECTIONS)}")
chosen, missed = parser.parse_args().sections or SECTIONS, False
if unknown := set(chosen) - set(SECTIONS):
    parser.error(f"no section is named {min(unknown)}")
for section in chosen:
    print(f"\n### {section}\n\n| Work | texframe | Against | Ratio | Target |\n|---|---|---|---|---|")
    for *cells, met in getattr(import_module(f"benchmarks.{SECTIONS[section]}"), section)():
        is_missed = met is not None and not met
        print("|", " | ".join(cells) + " **missed**" * is_missed, "|", flush=True)
        missed |= is_missed
sys.exit(missed)
