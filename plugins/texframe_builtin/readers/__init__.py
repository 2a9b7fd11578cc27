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
]
