"""Poses as the VMC protocol sends them: OSC over UDP, in Unity's axes and bone names."""

from collections.abc import Iterator

import torch
from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

from kinesica.gesture.data.motion import Motion

HOST, PORT = "127.0.0.1", 39539  # the protocol's usual port for whatever draws the avatar
_MESSAGES = 15  # in a bundle. None takes over 92 bytes, and the protocol allows a bundle 1500
# Unity's avatars face +z, as glTF's do, but their x points to the right. These are the signs of a
# mirrored position and quaternion.
_MIRROR = torch.tensor([-1, 1, 1, 1, -1, -1, 1])


def unity_name(bone: str) -> str:
    """The name in Unity's `HumanBodyBones` of a VRM 1 bone. They count the thumb differently."""
    bone = bone.replace("ThumbProximal", "ThumbIntermediate").replace("Metacarpal", "Proximal")
    return bone[0].upper() + bone[1:]


def vmc_bundles(normalized: Motion, time: float) -> Iterator[OscBundle]:
    """The datagrams for the last frame of a character's `normalized` motion, at `time` seconds."""
    poses = torch.cat([normalized.translations[-1], normalized.rotations[-1]], dim=1) * _MIRROR
    messages: list[OscMessage] = [
        build_msg("/VMC/Ext/Root/Pos", ["root", 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]),
        *(
            build_msg("/VMC/Ext/Bone/Pos", [unity_name(bone), *pose])
            for bone, pose in zip(normalized.skeleton.names, poses.tolist(), strict=True)
        ),
        build_msg("/VMC/Ext/OK", [1]),
        build_msg("/VMC/Ext/T", [float(time)]),
    ]
    for first in range(0, len(messages), _MESSAGES):
        bundle = OscBundleBuilder(IMMEDIATELY)
        for message in messages[first : first + _MESSAGES]:
            bundle.add_content(message)
        yield bundle.build()
