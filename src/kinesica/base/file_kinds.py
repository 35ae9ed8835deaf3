"""What a file really is, by its first bytes, so that a refusal can say so."""

import re
from pathlib import Path

_SIGNATURES = {
    "an empty file": rb"\Z",
    "an FBX file": rb"Kaydara FBX|; FBX",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a MATLAB file": rb"MATLAB \d",
    "a Python pickle": rb"\x80[\x02-\x05][\x95}\](c]",
    "a NumPy .npy array": rb"\x93NUMPY",
    "a Blender file": rb"BLENDER",
    "a glTF file": rb"glTF",
    "a BVH file": rb"(\xef\xbb\xbf)?\s*HIERARCHY",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|....ftyp(heic|avif)",
    "a sound or video file": rb"RIFF....(WAVE|AVI )|fLaC|OggS|ID3|....ftyp|\x1aE\xdf\xa3",
    "a MIDI file": rb"MThd",
    "a playlist": rb"#EXTM3U|ffconcat|\[playlist\]",
    "a PDF": rb"%PDF",
    "an Excel or office file": rb"\xd0\xcf\x11\xe0|PK.{28}(\[Content_|docProps|_rels|xl/|mimetype)",
    "a ROS bag": rb"#ROSBAG|\x89MCAP",
    "a Feather file": rb"ARROW1",
    "an archive": rb"PK\x03\x04|\x1f\x8b|7z\xbc\xaf|Rar!|\xfd7zXZ|BZh\d",
    "an SQLite database": rb"SQLite format",
    "a Git LFS pointer": rb"version https://git-lfs",
    "a web page": rb"\s*<(?i:!doctype html|html)",
    "an XML file": rb"\s*<[?\w]",
    "a JSON file": rb"\s*[{\[]\s*[\"{\[]",
    "a C3D file": rb"[\x01-\x0f]P",
}


def file_kind(path: Path) -> str | None:
    """What completes "it is ..." for the file, such as "an FBX file", if that is known."""
    with path.open("rb") as file:
        head = file.read(64)
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.S)), None)
