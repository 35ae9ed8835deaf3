"""Poses as the VMC protocol sends them: OSC over UDP, in Unity's axes and bone names."""

import logging
import socket
import threading
import time
from queue import SimpleQueue

import torch
from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg
from pythonosc.udp_client import UDPClient

from kinesica.base.arguments import whole_number
from kinesica.base.errors import ArgumentError
from kinesica.gesture.data.motion import Motion

HOST, PORT = "127.0.0.1", 39539  # the protocol's usual port for whatever draws the avatar
_MESSAGES = 15  # in a bundle. None takes over 92 bytes, and the protocol allows a bundle 1500
# Unity's avatars face +z, as glTF's do, but their x points to the right. These are the signs of a
# mirrored position and quaternion.
_MIRROR = torch.tensor([-1, 1, 1, 1, -1, -1, 1])

log = logging.getLogger(__name__)


class VmcSender:
    """Sends each pose at its time, from a thread that does nothing else and so keeps a steady beat.

    Times are seconds of `clock`.
    """

    def __init__(self, host: str, port: int) -> None:
        whole_number(port, "port", most=65535)
        try:  # a name's IPv4 address comes first, since most receivers listen there
            *_, address = min(socket.getaddrinfo(str(host), port, type=socket.SOCK_DGRAM))
        except (OSError, UnicodeError):
            raise ArgumentError("host", f"must be a known name or address, not {host!r}.") from None
        self._client = UDPClient(str(address[0]), port)
        self._queue: SimpleQueue[tuple[float, list[OscBundle]] | None] = SimpleQueue()
        self._start = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="kinesica VMC", daemon=True)
        self._thread.start()

    def clock(self) -> float:
        return time.monotonic() - self._start

    def sleep_until(self, seconds: float) -> None:
        time.sleep(max(seconds - self.clock(), 0))

    def send(self, normalized: Motion, start: float) -> None:
        """Queue the frames of a character's `normalized` motion, the first of them for `start`."""
        for frame in range(len(normalized)):
            seconds = start + frame / normalized.fps
            self._queue.put((seconds, vmc_bundles(normalized, frame, seconds)))

    def close(self) -> None:
        """Send what is queued, and stop."""
        self._queue.put(None)
        self._thread.join()
        self._client.close()

    def _run(self) -> None:
        warned = False
        for seconds, bundles in iter(self._queue.get, None):
            self.sleep_until(seconds)
            try:
                for bundle in bundles:
                    self._client.send(bundle)
            except OSError as error:  # a network may come back, and a lost frame does no harm
                if not warned:
                    log.warning("Poses cannot be sent just now (%s).", error.strerror)
                warned = True


def vmc_bundles(normalized: Motion, frame: int, seconds: float) -> list[OscBundle]:
    """The datagrams for one frame of a character's `normalized` motion."""
    poses = torch.cat([normalized.translations[frame], normalized.rotations[frame]], 1) * _MIRROR
    messages = [
        build_msg("/VMC/Ext/Root/Pos", ["root", 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]),
        *(
            build_msg("/VMC/Ext/Bone/Pos", [_unity_name(bone), *pose])
            for bone, pose in zip(normalized.skeleton.names, poses.tolist(), strict=True)
        ),
        build_msg("/VMC/Ext/OK", [1]),
        build_msg("/VMC/Ext/T", [float(seconds)]),
    ]
    builders = [OscBundleBuilder(IMMEDIATELY) for _ in messages[::_MESSAGES]]
    for count, message in enumerate(messages):
        builders[count // _MESSAGES].add_content(message)
    return [builder.build() for builder in builders]


def _unity_name(bone: str) -> str:
    """The name in Unity's `HumanBodyBones` of a VRM 1 bone. They count the thumb differently."""
    bone = bone.replace("ThumbProximal", "ThumbIntermediate").replace("Metacarpal", "Proximal")
    return bone[0].upper() + bone[1:]
