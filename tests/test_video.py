"""Video files, and what happens without the extra that reads them."""

import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import texframe
from texframe import InputError
from texframe.data.volumes.opening import open_volume

FIELD = gaussian_filter(np.random.default_rng(0).standard_normal((30, 48, 64, 3)), (0.5, 1, 1, 0))
COLOUR = (128 + 40 * FIELD / FIELD.std()).clip(0, 255).astype(np.uint8)
GREY = np.ascontiguousarray(COLOUR[..., 1])
CODECS = {
    "a.mp4": "libx264",
    "a.mov": "mpeg4",
    "a.avi": "mjpeg",
    "a.mkv": "libx264",
    "a.webm": "libvpx",
    "a.mpg": "mpeg2video",
}


def write_video(path, frames, codec, pixel_format=None, rotation=0, **options):
    av = pytest.importorskip("av")
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=25)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames.shape[1:3]
        encoder.pix_fmt, encoder.bit_rate = pixel_format or ("yuvj420p" if codec == "mjpeg" else "yuv420p"), 4_000_000
        if rotation:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("this PyAV cannot write a rotation")
            stream.set_display_rotation(rotation)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "rgb24")))
        container.mux(stream.encode())
    return path


def counts(video, **options):
    return texframe.extract([video], "lbp-top", norm="none", **options)[0]


def test_a_lossless_video_gives_the_features_of_its_frames(tmp_path):
    np.testing.assert_array_equal(counts(write_video(tmp_path / "a.mkv", GREY, "ffv1", "gray")), counts(GREY))
    path = write_video(tmp_path / "b.avi", COLOUR, "ffv1", "bgr0")
    for colour in ("grey", "channels"):
        np.testing.assert_array_equal(counts(path, colour=colour), counts(COLOUR, colour=colour))


def test_a_phones_video_is_turned_upright(tmp_path):
    path = write_video(tmp_path / "a.mov", GREY, "png", "gray", rotation=90)
    np.testing.assert_array_equal(list(open_volume(path).voxels), np.rot90(GREY, axes=(1, 2)))


@pytest.mark.parametrize("name", CODECS)
def test_every_frame_comes_in_order(name, tmp_path):
    volume = open_volume(write_video(tmp_path / name, GREY, CODECS[name]), as_grey=True)
    assert volume.shape == GREY.shape
    assert np.abs(np.stack(list(volume.voxels)).astype(int) - GREY).mean() < 8


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.avi", "a.mkv", "a.webm"])
def test_a_truncated_video_is_refused(name, tmp_path):
    path = write_video(tmp_path / name, GREY, CODECS[name], **({"movflags": "faststart"} if name == "a.mp4" else {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: .*truncated"):
        counts(path)


@pytest.mark.parametrize(
    ("suffix", "head"),
    [
        (".mp4", b"\0\0\0\x18ftypmp42"),
        (".dcm", bytes(128) + b"DICM"),
        ("", bytes(128) + b"DICM"),
        (".nii", bytes(344) + b"n+1\0"),
        (".nrrd", b"NRRD0004"),
    ],
)
def test_without_the_extra_one_line_says_what_to_install(suffix, head, cli, tmp_path, monkeypatch):
    for module in ("av", "nibabel", "nrrd", "pydicom"):
        monkeypatch.setitem(sys.modules, module, None)
    for name in ("a/1", "a/2", "b/3", "b/4"):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / f"{name}{suffix}").write_bytes(head)
    cli("run", "data").refused('pip install ".[volumes]"')
