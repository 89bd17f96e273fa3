"""Which files are videos and pictures. It imports nothing, so that a typo is told at once."""

VIDEO_SUFFIXES = {
    ".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".ts", ".webm", ".wmv", ".y4m",
    ".3g2", ".asf", ".dv", ".gif", ".ivf", ".m2t", ".nut", ".qt", ".vob",
    # Bare streams, which need --video.image_fps.
    ".264", ".265", ".avc", ".h264", ".h265", ".hevc", ".m1v", ".m2v", ".mjpeg", ".mjpg", ".obu",
}  # fmt: skip
IMAGE_SUFFIXES = {
    ".avif", ".bmp", ".jfif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tga",
    ".tif", ".tiff", ".webp",
}  # fmt: skip
