"""A glTF file in memory, to which things can be added without changing what it holds."""

import base64
import json
import mimetypes
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import numpy as np
import pygltflib

from kinesica.base.errors import InputError
from kinesica.base.file_kinds import file_kind

Json = dict[str, Any]

_COMPONENTS: dict[int, np.dtype] = {
    pygltflib.BYTE: np.dtype("i1"),
    pygltflib.UNSIGNED_BYTE: np.dtype("u1"),
    pygltflib.SHORT: np.dtype("<i2"),
    pygltflib.UNSIGNED_SHORT: np.dtype("<u2"),
    pygltflib.UNSIGNED_INT: np.dtype("<u4"),
    pygltflib.FLOAT: np.dtype("<f4"),
}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_LISTS = ("accessors", "animations", "bufferViews", "buffers", "images", "nodes")
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_IMAGE_TYPES = {".ktx2": "image/ktx2", ".webp": "image/webp"}  # which `mimetypes` may lack
_ALIGNMENT = 8  # bytes; the most that any extension asks for
_MAX_ROWS = 50_000_000  # of an accessor that has no data to bound it


class Gltf(pygltflib.GLTF2):
    """The JSON of a glTF 2.0 file as `tree`, with all of its data in the first buffer.

    pygltflib frames the file. Its dataclasses are bypassed, since a round trip through them drops
    empty and unknown fields, and repacks the buffer under meshopt's offsets.

    Args:
        tree: The JSON. By default the file is empty.
    """

    def __init__(self, tree: Json | None = None) -> None:
        super().__init__()
        empty = {"asset": {"version": "2.0", "generator": "kinesica"}}
        self.tree: Json = empty if tree is None else tree
        self.folder = Path()  # where its images are
        self.set_binary_blob(bytearray())

    @classmethod
    def read(cls, path: Path) -> Self:
        """The .glb or .gltf file `path`, whatever its suffix."""
        data = path.read_bytes()
        binary = data.startswith(pygltflib.MAGIC)
        if not (binary or data[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")):
            kind = file_kind(path) or "no glTF, GLB or VRM file"
            raise InputError(f"it is {kind}: export a .glb, with its skeleton.")
        with refusing_damage(), warnings.catch_warnings(action="ignore"):
            if binary and len(data) < int.from_bytes(data[8:12], "little"):
                raise InputError("the file is cut short: copy or export it again.")
            if binary and data[4] == 1:
                raise InputError("this is glTF 1: export it as glTF 2.0.")
            gltf = cls.load_from_bytes(data) if binary else cls.from_json(data)
            if not (version := str(gltf.tree["asset"]["version"])).startswith("2"):
                raise InputError(f"this is glTF {version}: export it as glTF 2.0.")
            for kind in _LISTS:
                if not isinstance(items := gltf.all(kind), list) or set(map(type, items)) - {dict}:
                    raise ValueError(f"its {kind} are not a list of objects")
            gltf.folder = path.parent
            gltf._join_buffers()
        return gltf

    def copy(self) -> Self:
        other = type(self)(json.loads(json.dumps(self.tree)))  # much quicker than deepcopy
        other.folder = self.folder
        other.set_binary_blob(bytearray(self.binary_blob()))
        return other

    def all(self, kind: str) -> list[Json]:
        """The file's "nodes", "skins" and so on."""
        return self.tree.get(kind, [])

    def add(self, kind: str, item: Json) -> int:
        """Put `item` last among the file's "nodes", "skins" and so on, and return its index."""
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def is_plain(self, accessor: int) -> bool:
        """Whether `values` can read `accessor`, which it cannot under Draco or meshopt."""
        layout = self.tree["accessors"][accessor]
        if "bufferView" not in layout:
            return "sparse" in layout
        return self.tree["bufferViews"][layout["bufferView"]]["buffer"] == 0

    def values(self, accessor: int) -> np.ndarray:
        """The rows (count, width) of `accessor`. Quantised values come back as floats."""
        layout = self.tree["accessors"][accessor]
        dtype, shape = _COMPONENTS[layout["componentType"]], _shape(layout)
        if "bufferView" in layout:
            rows = self._rows(layout, dtype, shape)
        else:
            rows = np.zeros((min(shape[0], _MAX_ROWS), shape[1]), dtype)
        if sparse := layout.get("sparse"):
            index_type, count = _COMPONENTS[sparse["indices"]["componentType"]], sparse["count"]
            places = self._rows(sparse["indices"], index_type, (count, 1))[:, 0]
            rows[places] = self._rows(sparse["values"], dtype, (count, shape[1]))
        if layout.get("normalized") and dtype.kind != "f":
            return np.maximum(rows / np.float32(np.iinfo(dtype).max), -1)
        return rows

    def add_values(self, rows: np.ndarray, bounds: bool = False, target: int | None = None) -> int:
        """Store `rows` (count, width) in their own type, and return the new accessor's index.

        Args:
            rows: 32-bit floats, or integers of a type that glTF has.
            bounds: Whether to note the least and greatest, as times and vertex positions must.
            target: Such as `pygltflib.ARRAY_BUFFER`, for a mesh's data.
        """
        view = self._add_view(rows.tobytes())
        if target:
            self.tree["bufferViews"][view]["target"] = target
        layout = {
            "bufferView": view,
            "componentType": next(code for code, t in _COMPONENTS.items() if t == rows.dtype),
            "count": len(rows),
            "type": next(name for name, width in _WIDTHS.items() if width == rows.shape[1]),
        }
        if bounds:
            layout |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        return self.add("accessors", layout)

    def write(self, path: Path) -> None:
        """Write one file that needs no other: JSON if `path` ends in .gltf, and else binary."""
        with refusing_damage():
            self._embed_images()
        if path.suffix.lower() != ".gltf":
            self.save_binary(path)
            return
        first, *others = self.tree["buffers"]
        uri = pygltflib.DATA_URI_HEADER + base64.b64encode(self.binary_blob()).decode()
        path.write_text(json.dumps(self.tree | {"buffers": [first | {"uri": uri}, *others]}))

    # The three steps of pygltflib's loading and saving that would change the file.

    @classmethod
    def from_json(cls, text: str | bytes, **_: Any) -> Self:
        return cls(json.loads(text.rstrip("\0") if isinstance(text, str) else text))

    def gltf_to_json(self, separators: tuple[str, str] | None = None, indent: Any = None) -> str:
        return json.dumps(self.tree, separators=separators, indent=indent)

    def buffers_to_binary_blob(self) -> bytearray:
        blob = self.binary_blob()
        blob += bytes(-len(blob) % 4)  # in place, since it may be large
        return blob

    def _rows(self, source: Json, dtype: np.dtype, shape: tuple[int, int]) -> np.ndarray:
        view = self.tree["bufferViews"][source["bufferView"]]
        if view["buffer"]:
            raise InputError("its data is compressed with meshopt: export it without.")
        start = view.get("byteOffset", 0)
        data = self.binary_blob()[start : start + view["byteLength"]]
        strides = view.get("byteStride") or shape[1] * dtype.itemsize, dtype.itemsize
        return np.ndarray(shape, dtype, data, source.get("byteOffset", 0), strides).copy()

    def _append(self, data: bytes) -> int:
        """Put `data` at the end of the first buffer, and return where it starts."""
        blob = self.binary_blob()
        blob += bytes(-len(blob) % _ALIGNMENT) + data
        self.tree.setdefault("buffers", [{}])[0]["byteLength"] = len(blob)
        return len(blob) - len(data)

    def _add_view(self, data: bytes) -> int:
        view = {"buffer": 0, "byteOffset": self._append(data), "byteLength": len(data)}
        return self.add("bufferViews", view)

    def _join_buffers(self) -> None:
        """Move every buffer's data into the first. Meshopt's empty stand-ins come after it."""
        chunk, buffers = self.binary_blob(), self.all("buffers")
        first = buffers[0] if buffers and (chunk or "uri" in buffers[0]) else {}
        self.set_binary_blob(bytearray())
        self.tree["buffers"], places = [{k: v for k, v in first.items() if k != "uri"}], []
        for buffer in buffers:
            if "uri" in buffer or buffer is first:
                data = self._linked(buffer["uri"]) if "uri" in buffer else chunk
                if len(data) < buffer["byteLength"]:
                    raise InputError("its data is cut short: copy or export it again.")
                places.append((0, self._append(data[: buffer["byteLength"]])))
            elif any(name in buffer.get("extensions", {}) for name in _MESHOPT) or first:
                places.append((self.add("buffers", buffer), 0))
            else:
                raise InputError("its binary data is missing: copy or export it again.")
        for view in self.all("bufferViews"):
            extensions = view.get("extensions", {})
            for part in (view, *(extensions[name] for name in _MESHOPT if name in extensions)):
                part["buffer"], shift = places[part["buffer"]]
                if shift:
                    part["byteOffset"] = part.get("byteOffset", 0) + shift

    def _embed_images(self) -> None:
        for image in self.all("images"):
            if "uri" in image and not urlsplit(image["uri"]).scheme.startswith(("data", "http")):
                uri = image.pop("uri")
                kind = _IMAGE_TYPES.get(Path(uri).suffix.lower()) or mimetypes.guess_type(uri)[0]
                image.setdefault("mimeType", kind or "image/png")
                image["bufferView"] = self._add_view(self._linked(uri))

    def _linked(self, uri: str) -> bytes:
        """The data in a URI, or in the file of this folder that it names. Nothing is fetched."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        file = (self.folder / unquote(uri).replace("\\", "/")).resolve()
        if urlsplit(uri).scheme or not file.is_relative_to(self.folder.resolve()):
            raise InputError(f"it needs {uri!r}, which is outside its folder: export one .glb.")
        if not file.is_file():
            raise InputError(f"it needs {uri!r}, which is missing: put that file beside it.")
        return file.read_bytes()


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Refuse a file in which a field is missing, of the wrong type or points at nothing."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, struct.error) as e:
        cause = f"no {e}" if isinstance(e, KeyError) else str(e).partition("\n")[0]
        raise InputError(f"damaged glTF ({cause}): export it again.") from None


def _shape(accessor: Json) -> tuple[int, int]:
    return accessor["count"], _WIDTHS[accessor["type"]]
