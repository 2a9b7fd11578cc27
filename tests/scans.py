"""Writes one scan in several formats and orders. Voxels are (z, y, x), towards the head, the back and the left."""

import numpy as np
import pytest

nibabel, nrrd, pydicom = map(pytest.importorskip, ("nibabel", "nrrd", "pydicom"))
SPACING, ORIGIN = (1.1, 0.8, 0.9), (-20.5, 31.25, 7.0)
AFFINE = np.array(
    [[0, 0, SPACING[2], ORIGIN[0]], [0, SPACING[1], 0, ORIGIN[1]], [SPACING[0], 0, 0, ORIGIN[2]], [0, 0, 0, 1]]
)


def reordered(voxels, axes=(0, 1, 2), flips=(), affine=AFFINE):
    """The same scan, stored in another order."""
    affine = affine.copy()
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
        affine[:, axis] *= -1
    return np.flip(voxels, flips).transpose(axes), affine[:, [*axes, 3]]


def write_nifti(path, voxels, affine=AFFINE, kind=nibabel.Nifti1Image):
    nibabel.save(kind(voxels.T, (np.diag([-1, -1, 1, 1]) @ affine)[:, [2, 1, 0, 3]]), path)
    return path


def write_nrrd(path, voxels, affine=AFFINE):
    in_ras = np.diag([-1, -1, 1, 1]) @ affine
    header = {"space": "RAS", "space directions": in_ras[:3, 2::-1].T, "space origin": in_ras[:3, 3]}
    nrrd.write(str(path), np.ascontiguousarray(voxels), header, index_order="C")
    return path


def item(**attributes):
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    return dataset


def dicom(pixels, patient="MRN-4711", series="1.2.3", photometric="MONOCHROME2", **attributes):
    attributes.setdefault("SOPClassUID", pydicom.uid.CTImageStorage)
    dataset = item(PatientID=patient, SeriesInstanceUID=series, **attributes)
    dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize)
    return dataset


def write_dicom(path, pixels, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    dicom(pixels, **attributes).save_as(path, enforce_file_format=True)
    return path


def place(affine, index):
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    return {
        "ImagePositionPatient": (affine @ [index, 0, 0, 1])[:3].round(5).tolist(),
        "ImageOrientationPatient": (affine[:3, 2:0:-1] / spacing[:0:-1]).T.ravel().round(6).tolist(),
        "PixelSpacing": spacing[1:].round(6).tolist(),
    }


def write_series(folder, voxels, affine=AFFINE, suffix=".dcm", **attributes):
    """Neither the names nor the instance numbers follow the positions."""
    for index, number in enumerate(np.random.default_rng(0).permutation(len(voxels)).tolist()):
        path = folder / f"IM{number:03}{suffix}"
        write_dicom(path, voxels[index], InstanceNumber=number, **place(affine, index), **attributes)
    return folder


def write_enhanced(path, voxels, affine=AFFINE):
    order, shared = np.random.default_rng(0).permutation(len(voxels)), place(affine, 0)
    frames = [
        item(PlanePositionSequence=[item(ImagePositionPatient=place(affine, index)["ImagePositionPatient"])])
        for index in order
    ]
    groups = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=shared["ImageOrientationPatient"])],
        PixelMeasuresSequence=[item(PixelSpacing=shared["PixelSpacing"])],
    )
    return write_dicom(
        path, voxels[order], PerFrameFunctionalGroupsSequence=frames, SharedFunctionalGroupsSequence=[groups]
    )
