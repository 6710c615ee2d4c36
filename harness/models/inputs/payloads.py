"""The smallest real files that TensorFlow's decoders take."""

import base64
import io
import struct
import wave
import zlib

_SIDE = 32
# One lossless pixel. The standard library cannot write WebP.
WEBP = base64.b64decode("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
NOISE_BYTES = _SIDE * _SIDE * 3


def png(noise: bytes) -> bytes:
    """Return an RGB image whose pixels are `NOISE_BYTES` of noise."""

    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    rows = b"".join(b"\0" + noise[start : start + 3 * _SIDE] for start in range(0, NOISE_BYTES, 3 * _SIDE))
    header = struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def bmp(noise: bytes) -> bytes:
    """Return an RGB image whose pixels are `NOISE_BYTES` of noise."""
    header = struct.pack("<IiiHH", 40, _SIDE, _SIDE, 1, 24).ljust(40, b"\0")
    return b"BM" + struct.pack("<III", 54 + NOISE_BYTES, 0, 54) + header + noise


def wav(noise: bytes) -> bytes:
    """Return a 16-bit mono sound whose samples are the noise."""
    content = io.BytesIO()
    with wave.open(content, "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(noise)
    return content.getvalue()
