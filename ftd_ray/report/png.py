"""PNG files without row filters. Pillow always tries them all, which doubles a figure's cost."""

import struct
import zlib

import numpy as np

_INCHES_A_METRE = 39.37


def png_bytes(pixels: np.ndarray, dpi: float) -> bytes:
    """`pixels` are bytes (height, width, 4): red, green, blue and opacity."""
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with its filter, 0
    density = round(dpi * _INCHES_A_METRE)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", density, density, 1),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
