"""A reader for each image format."""

# The suffixes, the reader and its summary.
FORMATS = [
    (".png", "pillow:Png", "PNG"),
    (".jpg .jpeg .jpe .jfif", "pillow:Jpeg", "JPEG"),
    (".tif .tiff .btf .svs", "tiff.reader:Tiff", "TIFF"),
    (".bmp .dib", "pillow:Bmp", "Windows bitmaps"),
    (".gif", "pillow:Gif", "GIF"),
    (".webp", "pillow:WebP", "WebP"),
    (".pgm .ppm .pbm .pnm .pfm", "pillow:Netpbm", "Netpbm"),
    (".ras .sun", "pillow:SunRaster", "Sun raster"),
    (".npy", "npy:Npy", "NumPy arrays"),
]
