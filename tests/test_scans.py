"""DICOM, NIfTI and NRRD."""

import gzip
import pickle
import zipfile
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from scans import (
    AFFINE,
    SPACING,
    dicom,
    nibabel,
    place,
    pydicom,
    reordered,
    write_dicom,
    write_enhanced,
    write_nifti,
    write_nrrd,
    write_series,
)
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

import texframe
from texframe import InputError, Volume
from texframe.data.patients import with_default_groups
from texframe.data.pixels import load_pixels
from texframe.data.volumes.masks import load_label_volume
from texframe.data.volumes.opening import open_volume
from texframe.models import estimators
from texframe.testing import check_reader

RNG = np.random.default_rng(0)
VOXELS = RNG.integers(-1000, 1000, (9, 14, 17), np.int16)
MASK = (RNG.random(VOXELS.shape) > 0.03).astype(np.uint8)
WRITERS = {
    "a.nii": write_nifti,
    "a.nii.gz": write_nifti,
    "second.nii": lambda *scan: write_nifti(*scan, nibabel.Nifti2Image),
    "a.nrrd": write_nrrd,
    "a.nhdr": write_nrrd,
    "series": write_series,
    "bare": lambda *scan: write_series(*scan, suffix=""),
    "enhanced.dcm": write_enhanced,
}


def counts(scan, mask=None):
    """Raw patterns change with any flip or swap of axes."""
    return texframe.extract([scan], "lbp-top:mapping=raw+lbp:mapping=raw", norm="none", masks=[mask])[0]


@pytest.mark.parametrize(("axes", "flips"), [((0, 1, 2), ()), ((0, 2, 1), (0, 1)), ((2, 0, 1), (2,))])
@pytest.mark.parametrize("name", WRITERS)
def test_one_scan_gives_the_same_features_in_any_format_and_order(name, axes, flips, tmp_path):
    path = WRITERS[name](tmp_path / name, *reordered(VOXELS, axes, flips))
    np.testing.assert_array_equal(counts(path), counts(Volume(VOXELS, SPACING)))
    expected = counts(Volume(VOXELS, SPACING), MASK)
    np.testing.assert_array_equal(
        counts(path, write_nifti(tmp_path / "mask.nii", *reordered(MASK, flips=(1,)))), expected
    )


def test_an_oblique_scan_with_thick_sagittal_slices_keeps_them(tmp_path):
    affine = np.eye(4)
    affine[:3, :3] = (
        Rotation.from_euler("xyz", (10, 15, -8), degrees=True).apply([[3, 0, 0], [0, 0, -0.6], [0, 0.6, 0]]).T
    )
    expected = counts(Volume(VOXELS, (3, 0.6, 0.6)))
    np.testing.assert_array_equal(counts(write_series(tmp_path / "series", VOXELS, affine)), expected)
    path = write_nifti(tmp_path / "a.nii", *reordered(VOXELS, (1, 2, 0), (0,), affine))
    np.testing.assert_array_equal(counts(path), expected)


def test_an_array_as_a_mask_is_in_the_order_of_the_file(tmp_path):
    path = write_nifti(tmp_path / "a.nii", *reordered(VOXELS, flips=(1, 2)))
    np.testing.assert_array_equal(counts(path, MASK[:, ::-1, ::-1]), counts(Volume(VOXELS, SPACING), MASK))


def test_each_slice_has_its_own_rescale_and_monochrome1_is_inverted(tmp_path):
    for index, pixels in enumerate(VOXELS):
        slope = 1 / (1 + index % 2)
        stored, rescale = (
            ((pixels + 1024) / slope).astype(np.uint16),
            {"RescaleSlope": slope, "RescaleIntercept": -1024},
        )
        write_dicom(tmp_path / "rescaled" / f"{index}.dcm", stored, **rescale, **place(AFFINE, index))
    np.testing.assert_array_equal(list(open_volume(tmp_path / "rescaled").voxels), VOXELS)
    inverted = write_series(tmp_path / "inverted", (2000 - VOXELS).astype(np.uint16), photometric="MONOCHROME1")
    np.testing.assert_array_equal(counts(inverted), counts(Volume(VOXELS, SPACING)))


def test_niftis_slope_and_units(tmp_path):
    image = nibabel.load(write_nifti(tmp_path / "a.nii", VOXELS))
    scaled = nibabel.Nifti1Image(-VOXELS.T, np.diag([1000, 1000, 1000, 1]) @ image.affine)
    scaled.header.set_slope_inter(-0.5, 3)
    scaled.header.set_xyzt_units("micron")
    nibabel.save(scaled, tmp_path / "b.nii.gz")
    np.testing.assert_array_equal(
        counts(tmp_path / "b.nii.gz", write_nifti(tmp_path / "m.nii", MASK)), counts(tmp_path / "a.nii", MASK)
    )


def test_frames_without_positions_follow_each_other_in_time(tmp_path):
    np.testing.assert_array_equal(counts(write_dicom(tmp_path / "cine.dcm", VOXELS, FrameTime=40)), counts(VOXELS))


def test_frames_that_share_a_position_lie_their_spacing_apart(tmp_path):
    voxels, affine = reordered(VOXELS, flips=(0, 1))
    path = write_dicom(tmp_path / "a.dcm", voxels, SpacingBetweenSlices=SPACING[0], **place(affine, 0))
    np.testing.assert_array_equal(counts(path), counts(Volume(VOXELS, SPACING)))


def test_a_single_slice_is_an_ordinary_image(tmp_path):
    check_reader(write_dicom(tmp_path / "a.dcm", VOXELS[0]), VOXELS[0])
    check_reader(write_nifti(tmp_path / "a.nii", VOXELS[:1]), VOXELS[0])
    path = write_dicom(tmp_path / "IM0001", VOXELS[0])
    path.write_bytes(b"II*\0" + path.read_bytes()[4:])  # the preamble may hold anything
    np.testing.assert_array_equal(load_pixels(texframe.load_dataset(path).images[0]).pixels, VOXELS[0])
    colour = RNG.integers(0, 256, (14, 17, 3), np.uint8)
    check_reader(write_dicom(tmp_path / "b.dcm", colour, photometric="RGB"), colour)


ENCODERS = {
    "JPEGLosslessSV1": partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12),
    "JPEGLSLossless": imagecodecs.jpegls_encode,
    # The same decoder takes both block coders of JPEG 2000, and not every imagecodecs can write the newer.
    "HTJ2KLossless": partial(imagecodecs.jpeg2k_encode, codecformat="j2k", bitspersample=12),
}


@pytest.mark.parametrize("syntax", [*ENCODERS, "RLELossless", "DeflatedExplicitVRLittleEndian"])
def test_compressed_slices(syntax, tmp_path):
    dataset = dicom(VOXELS[0])
    if syntax == "RLELossless":
        dataset.compress(pydicom.uid.RLELossless)
    elif syntax in ENCODERS:
        data = ENCODERS[syntax](VOXELS[0].view(np.uint16) & 0xFFF)
        dataset.PixelData, dataset.BitsStored, dataset.HighBit = pydicom.encaps.encapsulate([data]), 12, 11
    dataset.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    np.testing.assert_array_equal(load_pixels(tmp_path / "a.dcm").pixels, VOXELS[0])


@pytest.mark.parametrize("share", [0.1, 0.5, 0.97])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "series", "enhanced.dcm"])
def test_a_truncated_file_is_named(name, share, cli, tmp_path):
    path = WRITERS[name](tmp_path / name, VOXELS, AFFINE)
    file = path / "IM004.dcm" if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=rf"{name}: .*truncated"):
        counts(path)


@pytest.mark.parametrize(
    ("heights", "message"),
    [
        ([0, 1, 2, 4, 5], "a slice is missing between 9.2 and 11.4 mm, where others are 1.1 mm apart"),
        ([0, 1, 4, 5], "2 slices are missing"),
        ([0, 1, 2, 3.5, 5], "unevenly spaced"),
        ([0, 1, 1, 2], "two slices lie at 8.1 mm"),
    ],
)
def test_a_series_must_be_an_even_grid(heights, message, cli, tmp_path):
    for index, height in enumerate(heights):
        write_dicom(tmp_path / "series" / f"{index}.dcm", VOXELS[index], **place(AFFINE, height))
    cli("extract", "series", "-o", "out.csv").refused(message)


@pytest.mark.parametrize(
    ("voxels", "change", "message"),
    [
        (MASK[1:], np.eye(4), "it has 17×14×8 voxels, not 17×14×9"),
        (MASK, np.diag([1.2, 1, 1, 1]), "its voxels measure 0.9×0.8×1.32 mm, not 0.9×0.8×1.1"),
        (MASK, np.eye(4) + np.eye(4, k=3) * 2, "it lies 2.2 mm away"),
    ],
)
def test_a_mask_on_another_grid_is_named(voxels, change, message, tmp_path):
    with pytest.raises(InputError, match=f"mask .*m.nii: is on another grid than its scan: {message}"):
        counts(write_series(tmp_path / "series", VOXELS), write_nifti(tmp_path / "m.nii", voxels, AFFINE @ change))


def test_time_series_and_huge_scans_are_refused_from_their_headers(tmp_path):
    with pytest.raises(InputError, match="holds 2 volumes"):
        counts(write_nifti(tmp_path / "a.nii", np.stack([VOXELS, VOXELS])))
    header = nibabel.Nifti1Image(VOXELS, np.eye(4)).header
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "b.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    with pytest.raises(InputError, match="2000×2000×2000 voxels is over the limit"):
        counts(tmp_path / "b.nii.gz")


def write_study(root, patient_of, suffix="", side=24):
    """Twelve series in two classes."""
    for number in range(12):
        field = gaussian_filter(np.random.default_rng(number).standard_normal((4, side, side)), 1 + number % 2)
        folder, ids = root / ("fine", "coarse")[number % 2] / f"scan{number}", {"series": f"1.2.{number + 1}"}
        write_series(folder, (field * 3000).astype(np.int16), suffix=suffix, patient=patient_of(number), **ids)
    return root


def test_patients_are_groups_and_their_ids_are_written_nowhere(cli, tmp_path):
    write_study(tmp_path / "study", lambda number: f"MRN-{number // 2}")
    outputs = [
        "--operator",
        "lbp-top+lbp",
        "--save",
        "model.tfm",
        "--report",
        "page.html",
        "--predictions",
        "held_out.csv",
        "--json",
    ]
    runs = [
        cli("run", "study", "--folds", 3, *outputs),
        cli("extract", "study", "-o", "features.csv"),
        cli("predict", "model.tfm", "study/fine/scan0", "--json"),
    ]
    assert (runs[0].json["n_images"], runs[0].json["n_groups"], runs[2].json[0]["label"]) == (12, 6, "fine")
    with zipfile.ZipFile("model.tfm") as model:
        written = [model.read(name).decode("latin-1") for name in model.namelist()]
    written += [Path(name).read_text("utf-8") for name in ("page.html", "held_out.csv", "features.csv")]
    assert "patient " in written[-1] and "patient " in written[-2]
    assert not any("MRN-" in text for text in [*written, *(ran.out + ran.err for ran in runs)])
    assert texframe.load_dataset("study", group="none").groups is None


@pytest.mark.parametrize("patient", ["", "Anonymous", "A-17"])
def test_an_id_that_all_scans_share_groups_nothing_and_is_reported(patient, tmp_path):
    dataset = texframe.load_dataset(write_study(tmp_path, lambda _: patient))
    assert dataset.groups is None and "placeholder" in dataset.notes[0] and "A-17" not in dataset.notes[0]


def test_an_id_that_most_scans_share_is_reported(tmp_path):
    dataset = texframe.load_dataset(write_study(tmp_path, lambda number: f"P{max(number, 8)}"))
    assert len(set(dataset.groups)) == 4 and "9 scans have one patient id" in dataset.notes[0]


def test_a_patient_has_one_number_in_datasets_that_are_loaded_apart(tmp_path):
    train = texframe.load_dataset(write_study(tmp_path / "train", lambda number: f"P{number}"))
    test = texframe.load_dataset(write_study(tmp_path / "test", lambda number: f"P{number + 10}"))
    assert len(set(train.groups) & set(test.groups)) == 2


@pytest.mark.parametrize("name", ["{}.dcm", "1.2.840.{}"])
def test_unrelated_slices_in_a_class_folder_are_images(name, tmp_path):
    slices = VOXELS[:6] * (np.arange(6) != 2)[:, None, None]  # an empty one is not to be taken for a mask
    for number, pixels in enumerate(slices):
        ids = {"patient": f"P{number // 2}", "series": f"1.{number + 1}"}
        write_dicom(tmp_path / "ab"[number % 2] / name.format(number), pixels, **ids, **place(AFFINE, number))
    dataset = texframe.load_dataset(tmp_path)
    assert (dataset.labels, len(set(dataset.groups)), dataset.notes) == ([*"aaabbb"], 3, [])
    np.testing.assert_array_equal(texframe.extract(dataset.images[:3]), texframe.extract(slices[::2]))


@pytest.mark.parametrize("cell", ["{label}/scan{number}", "scan{number}", "{label}/scan{number}/IM001.dcm"])
def test_a_list_names_series_or_single_slices(cell, tmp_path):
    write_study(tmp_path, lambda number: f"P{number}", ".dcm")
    rows = [
        f"{cell.format(label=('fine', 'coarse')[number % 2], number=number)},{number % 3}\n" for number in range(12)
    ]
    (tmp_path / "labels.csv").write_text("path,label\n" + "".join(rows))
    for dataset in map(texframe.load_dataset, (tmp_path, tmp_path / "labels.csv")):
        assert dataset.labels == [*"012" * 4]
        assert {isinstance(open_volume(path), Volume) for path in dataset.images} == {not cell.endswith(".dcm")}


@pytest.fixture
def fitted_groups(monkeypatch):
    """Fits a classifier, and returns the numbers that its folds keep together."""
    seen, train = [], estimators.train_model
    monkeypatch.setattr(estimators, "train_model", lambda *given: seen.append(given[1]) or train(*given))

    def fit(*data, **options):
        model = texframe.TextureClassifier("lbp").fit(*data, **options)
        assert b"MRN-" not in pickle.dumps(model)
        return np.unique(seen[-1].features.groups, return_inverse=True)[1].tolist()

    return fit


@pytest.mark.parametrize("file", ["", "IM001.dcm"])
@pytest.mark.parametrize("kind", [str, Path])
def test_an_estimator_groups_bare_paths_by_patient(kind, file, fitted_groups, tmp_path):
    write_study(tmp_path, lambda number: f"MRN-{number // 2}", ".dcm")
    labels = ["fine", "coarse"] * 6
    paths = [kind(tmp_path / label / f"scan{number}" / file) for number, label in enumerate(labels)]
    assert fitted_groups(paths, labels) == [number // 2 for number in range(12)]
    assert fitted_groups(paths, labels, groups=range(12)) == list(range(12))


@pytest.mark.filterwarnings("ignore:too few good images")
def test_a_dataset_or_a_detector_groups_bare_paths_by_patient(tmp_path):
    write_study(tmp_path, lambda number: f"MRN-{number // 2}", ".dcm", side=48)
    labels = ["fine", "coarse"] * 6
    slices = [min((tmp_path / label / f"scan{number}").iterdir()) for number, label in enumerate(labels)]
    assert texframe.evaluate(texframe.Dataset(slices, labels), texframe.Recipe("lbp")).to_dict()["n_groups"] == 6
    assert texframe.DefectDetector("lbp").fit(slices).model_.independent == 6


def test_patient_ids_that_were_declined_stay_unread(tmp_path):
    dataset = texframe.load_dataset(write_study(tmp_path, lambda number: f"P{number // 2}"), group="none")
    assert with_default_groups(dataset.tested_on(dataset)).group_keys() == [None] * 24
    assert with_default_groups(dataset).groups is None


@pytest.mark.parametrize("dtype", [np.int16, np.uint8])
def test_floats_that_were_saved_under_the_scans_header_stay_whole(dtype, tmp_path):
    scan = nibabel.load(write_nifti(tmp_path / "a.nii", VOXELS.astype(dtype)))
    labels = RNG.choice([0.0, 1, 2, 7], VOXELS.shape)
    nibabel.save(nibabel.Nifti1Image(labels.T, scan.affine, scan.header), tmp_path / "labels.nii")
    assert (nibabel.load(tmp_path / "labels.nii").get_fdata() % 1).any()
    np.testing.assert_array_equal(load_label_volume(tmp_path / "labels.nii").values, labels)


def test_a_librarys_own_object_is_named(tmp_path):
    with pytest.raises(InputError, match=r"must be a path.*not this Nifti1Image"):
        counts(nibabel.load(write_nifti(tmp_path / "a.nii", VOXELS)))


@pytest.mark.parametrize(
    "attributes",
    [
        {"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage, "series": "9.9"},
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], **place(AFFINE[:, [1, 0, 2, 3]], 0)},
        {"Modality": "RTDOSE", "series": "9.9", **place(AFFINE, 0)},
    ],
)
def test_by_products_among_the_slices_are_left_out(attributes, tmp_path):
    series = write_series(tmp_path / "class" / "scan", VOXELS)
    write_dicom(series / "ZZ.dcm", VOXELS[0, :9], **attributes)
    (path,) = texframe.load_dataset(tmp_path).images
    np.testing.assert_array_equal(counts(path), counts(Volume(VOXELS, SPACING)))
    write_dicom(series / "ZZ.dcm", VOXELS[0, :9], patient="another", **attributes)
    dataset = texframe.load_dataset(tmp_path)
    assert len(dataset) == 10 and f"9 slices of series, such as {series}" in dataset.notes[0]


@pytest.mark.parametrize("name", ["I.00{}.img", "IMAGE{}", "{}.dic"])
def test_a_series_is_found_as_scanners_name_it(name, tmp_path):
    series = write_series(tmp_path / "scan", VOXELS)
    for letter, path in zip("ABCDEFGHI", list(series.iterdir()), strict=True):
        path.rename(path.with_name(name.format(letter)))
    (series / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    (series / "VERSION").write_text("1")
    (path,) = texframe.load_dataset(tmp_path).images
    np.testing.assert_array_equal(counts(path), counts(Volume(VOXELS, SPACING)))


@pytest.mark.parametrize("is_implicit", [True, False])
def test_old_files_have_no_preamble(is_implicit, tmp_path):
    for index, pixels in enumerate(VOXELS):
        dataset = dicom(pixels, **place(AFFINE, index))
        del dataset.file_meta
        dataset.save_as(tmp_path / f"IM{index}", implicit_vr=is_implicit)
    assert (tmp_path / "IM0").read_bytes().startswith(b"\x08\0")
    np.testing.assert_array_equal(counts(tmp_path), counts(Volume(VOXELS, SPACING)))


@pytest.mark.parametrize("length", [0, 140, 153, 400, -10])
def test_the_file_at_fault_in_a_series_is_named(length, tmp_path):
    file = write_series(tmp_path, VOXELS) / "IM004.dcm"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(InputError, match=r"IM004\.dcm: .*truncated"):
        counts(tmp_path)


def test_a_compression_that_nothing_decodes_is_named(tmp_path):
    dataset = dicom(VOXELS[0])
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = pydicom.encaps.encapsulate([b"00"]), pydicom.uid.MPEG4HP41
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    with pytest.raises(InputError, match=r"its compression, MPEG-4 .* is not supported"):
        load_pixels(tmp_path / "a.dcm")
