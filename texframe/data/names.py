"""What the names of folders, files and columns say about their content."""

import re
import unicodedata
from functools import lru_cache

SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(["val", "valid", "validation"], "val")

WRAPPER_WORDS = frozenset(
    {"image", "images", "img", "imgs", "photos", "pictures", "jpegimages", "data", "dataset", "set", "files"}
)
GROUP_WORD = "patient|subject|case|slide|specimen|lesion|batch|group"
GROUP_FOLDER = re.compile(rf"(?:{GROUP_WORD})[\W_]*(?:id[\W_]*)?(?:\d.*|[\W_][a-z])", re.IGNORECASE)
PORTION_FOLDER = re.compile(r"(?:.*[\W_])?(?:part|batch|fold|chunk|shard|images?)[\W_]*\d+", re.IGNORECASE)
VERSION_WORDS = frozenset(
    {"original", "augmented", "raw", "processed", "resized", "segmented", "color", "colour", "grayscale", "greyscale"}
)
EXTRA_FOLDERS = frozenset({"assets", "doc", "docs", "examples", "figures", "previews", "thumbnails"})
LIST_FOLDERS = frozenset({"annotations", "labels", "lists", "metadata", "splits"})
NORMAL_WORDS = frozenset(
    {"good", "ok", "normal", "healthy", "benign", "negative", "neg", "control", "free", "intact", "pass", "false"}
    | {"sound", "clean", "nominal", "undamaged", "uncracked", "no", "non", "not", "none", "without"}
)
GOOD_LABELS = ("good", "ok", "normal")  # the first that a dataset has is that of the images without defects
WORD = re.compile(r"\d+|[^\W\d_]+")


@lru_cache(maxsize=1024)
def words_of(name: str) -> frozenset[str]:
    """In lower case: ``TrainSet_2`` gives train, set and 2."""
    return frozenset(WORD.findall(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def side_of(name: str) -> str:
    """The side of a split that a name such as ``Train`` or ``seg_test`` stands for, or ""."""
    sides = {SPLIT_NAMES[word] for word in words_of(name) if word in SPLIT_NAMES}
    return sides.pop() if len(sides) == 1 else ""


def is_wrapper(name: str, parent: str = "") -> bool:
    """Whether a folder's name, such as ``Imgs``, or ``oak_images`` in ``oak``, adds nothing to its parent's."""
    words = words_of(name)
    return bool(words) and words <= WRAPPER_WORDS | words_of(parent)


def names_the_normal(label: object) -> bool:
    """Whether a label, such as ``OK``, ``no_crack`` or 0, is that of the class where nothing is found."""
    return str(label) == "0" or not NORMAL_WORDS.isdisjoint(words_of(str(label)))


def natural_key(label: object) -> list[object]:
    """Sorts numbers as numbers, within text too: class2 comes before class10."""
    text = str(label)
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
        return ["", float(text)]
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d{1,15})", text))]


def stem_of(name: str) -> str:
    """A file's name without its suffix, which may be a double one, as ``.nii.gz`` is. A number is no suffix."""
    stem, _, suffix = (name[:-3] if name.endswith((".gz", ".GZ")) else name).rpartition(".")
    return stem if stem and not suffix.isdecimal() else name


def is_blank(value: object) -> bool:
    """Whether a label or a group is missing: None, "", NaN or pandas' NA."""
    return value is None or str(value) in ("", "<NA>") or value != value


def clean_label(label: str) -> str:
    """One spelling for accented letters, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", label)


def without_point(cell: str) -> str:
    """An id as it was meant: pandas writes 12 as 12.0 in a column that has gaps."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell
