"""A reader for each image format."""

# The suffixes, the reader and its summary.
FORMATS = [
    (".png", "png:Png", "PNG"),
    (".jpg .jpeg .jpe .jfif .mpo", "jpeg:Jpeg", "JPEG"),
    (".jp2 .j2k .j2c .jpc .jpf .jpx", "jpeg2000:Jpeg2000", "JPEG 2000"),
    (".tif .tiff .btf .svs", "tiff.reader:Tiff", "TIFF"),
    (".bmp .dib", "bmp:Bmp", "Windows bitmaps"),
    (".gif", "pillow:Gif", "GIF"),
    (".webp", "webp:WebP", "WebP"),
    (".avif", "avif:Avif", "AVIF"),
    (".pgm .ppm .pbm .pnm .pfm", "netpbm:Netpbm", "Netpbm"),
    (".ras .sun", "pillow:SunRaster", "Sun raster"),
    (".npy", "npy:Npy", "NumPy arrays"),
    (".dcm .dic .dicom .ima", "volumes.dicom:Dicom", "DICOM files and series"),
    (".nii .nii.gz", "volumes.nifti:Nifti", "NIfTI"),
    (".nrrd .nhdr", "volumes.nrrd:Nrrd", "NRRD"),
    (".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg", "volumes.video:Video", "Video"),
]
