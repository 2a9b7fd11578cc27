"""Image formats that texframe knows but has no reader for, so that their files are refused by name."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes | None  # a regular expression for how its files begin
    advice: str = "convert it to PNG or TIFF"

    @property
    def refusal(self) -> str:
        return f"texframe does not read {self.name}; {self.advice}, or install a plugin that reads it"

    def names(self, path: str) -> bool:
        return path.lower().endswith(tuple(self.suffixes.split()))


CAMERA_RAW = Format(
    "camera raw files",
    ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .nef .nrw .orf .pef .raf .rw2 .sr2 .srw .x3f",
    rb".{4}ftypcrx |FUJIFILMCCD|IIRO|IIU\0",
    "develop it as a TIFF",
)
FORMATS = (
    CAMERA_RAW,
    Format("HEIC", ".heic .heif .hif", rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)", "export it as JPEG or PNG"),
    Format("MetaImage", ".mha .mhd", None, "convert it to NIfTI, NRRD or TIFF"),
    Format("MINC or FreeSurfer's MGH", ".mnc .mgh .mgz", None, "convert it to NIfTI"),
    Format("this kind of video", ".wmv .flv .ogv .mts .m2ts", None, "convert it to MP4"),
    Format("Photoshop's PSD", ".psd .psb", rb"8BPS"),
    Format("GIMP's XCF", ".xcf", rb"gimp xcf"),
    Format("OpenEXR", ".exr", rb"v/1\x01", "convert it to floating-point TIFF"),
    Format("FITS", ".fits", rb"SIMPLE  =", "convert it to floating-point TIFF"),
    Format("JPEG XL", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL "),
    Format("JPEG XR", ".jxr .wdp", rb"II\xbc"),
    Format("Targa", ".tga", None),
    Format("PCX", ".pcx", None),
    Format("DDS", ".dds", rb"DDS \x7c"),
    Format("QOI", ".qoi", rb"qoif"),
    Format(
        "microscope makers' own formats",
        ".czi .lif .lsm .mrxs .nd2 .ndpi .oib .scn .vsi",
        rb"ZISRAWFILE",
        "export it as OME-TIFF",
    ),
)
SUFFIXES = tuple(suffix for each in FORMATS for suffix in each.suffixes.split())


def why_unreadable(path: str, head: bytes) -> str:
    """For a file that no reader recognises. Its content outranks its name."""
    by_content = [each for each in FORMATS if each.signature and re.match(each.signature, head, re.DOTALL)]
    known = by_content or [each for each in FORMATS if each.names(path)]
    return known[0].refusal if known else "not an image in a format that texframe reads"
