"""Live motion, as a receiver of our own sees it on a loopback port that it has bound."""

import os
import signal
import socket
import struct
import threading
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kinesica
from kinesica.gesture.character.vmc import vmc_bundles
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.synthetic import synthetic_take

SPEECH = synthetic_take(6, seed=0)[0]
# Unity's HumanBodyBones, with the speaker's joint for each.
CHAINS = [
    ("", {"Hips": "Hips", "Spine": "Spine", "Chest": "Spine1", "UpperChest": "Spine2"}),
    ("UpperChest", {"Neck": "Neck", "Head": "Head"}),
]
for side in ("Left", "Right"):
    limbs = [
        ("UpperChest", "Shoulder UpperArm LowerArm Hand", "Shoulder Arm ForeArm Hand"),
        ("Hips", "UpperLeg LowerLeg Foot Toes", "UpLeg Leg Foot ToeBase"),
    ]
    for finger in ("Thumb", "Index", "Middle", "Ring", "Little"):
        ours = "Hand" + finger.replace("Little", "Pinky")
        bones = f"{finger}Proximal {finger}Intermediate {finger}Distal"
        limbs.append((f"{side}Hand", bones, f"{ours}1 {ours}2 {ours}3"))
    for parent, bones, joints in limbs:
        pairs = zip(bones.split(), joints.split(), strict=True)
        CHAINS.append((parent, {side + bone: side + joint for bone, joint in pairs}))


def messages(datagram):
    """The address and the values of each message in an OSC bundle."""

    def text(data):
        end = data.index(0)
        return data[:end].decode(), data[end + 4 - end % 4 :]

    assert datagram.startswith(b"#bundle\0")
    assert len(datagram) <= 1472  # what is left of 1500 bytes after the headers
    rest = datagram[16:]
    while rest:
        (size,) = struct.unpack_from(">i", rest)
        (address, data), rest = text(rest[4 : 4 + size]), rest[4 + size :]
        tags, data = text(data)
        name, data = text(data) if tags[1] == "s" else (None, data)
        yield address, name, struct.unpack(">" + tags.strip(",s"), data)


def unity_places(datagrams):
    """Where Unity puts each bone, from its localPosition and localRotation."""
    sent = {name: values for each in datagrams for _, name, values in messages(each) if name}
    assert sent.pop("root") == (0, 0, 0, 0, 0, 0, 1)
    world = {"": (np.zeros(3), Rotation.identity())}
    for parent, chain in CHAINS:
        for bone in chain:
            (place, turn), values = world[parent], sent.pop(bone)
            world[bone] = place + turn.apply(values[:3]), turn * Rotation.from_quat(values[3:])
            parent = bone
    assert not sent
    return {bone: place for bone, (place, _) in world.items() if bone}


class Receiver:
    """Keeps each frame's datagrams, by the sender's time."""

    def __init__(self, listener):
        self.listener, self.port, self.frames = listener, listener.getsockname()[1], {}

    def listen(self):
        datagrams = []
        while datagram := self.listener.recv(65536):
            datagrams.append(datagram)
            *others, (address, _, values) = messages(datagram)
            if address == "/VMC/Ext/T" and others[-1] == ("/VMC/Ext/OK", None, (1,)):
                self.frames[values[0]], datagrams = datagrams, []

    @property
    def now(self):
        return max(list(self.frames), default=0)

    def wait_until(self, seconds):
        deadline = time.monotonic() + 60
        while self.now < seconds and time.monotonic() < deadline:
            time.sleep(0.02)
        assert self.now >= seconds

    def highest_hand(self, start, stop):
        frames = [each for at, each in list(self.frames.items()) if start <= at < stop][::3]
        return max(p[f"{s}Hand"][1] for p in map(unity_places, frames) for s in ("Left", "Right"))


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        receiver = Receiver(listener)
        thread = threading.Thread(target=receiver.listen)
        thread.start()
        yield receiver
        listener.sendto(b"", listener.getsockname())
        thread.join()


@pytest.fixture(scope="module")
def speaker():
    return kinesica.load("speaker")


def test_unity_rebuilds_the_speakers_pose(speaker):
    motion = speaker.animate(SPEECH, seed=0)[::20]
    character = kinesica.mannequin_character(speaker.body)
    normalized = character.normalized(character.retarget(motion, speaker.body))
    for frame, joints in enumerate(motion.positions().numpy() / 100):
        places = unity_places([each.dgram for each in vmc_bundles(normalized, frame, 0)])
        # Unity's avatar stands on y = 0 and faces +z, with its right hand toward +x.
        assert places["RightUpperArm"][0] > places["LeftUpperArm"][0]
        assert places["LeftToes"][2] > places["LeftFoot"][2]
        assert 0 < places["LeftToes"][1] < 0.04
        for bone, joint in (pair for _, chain in CHAINS for pair in chain.items()):
            wanted = (joints[motion.skeleton.index(joint)] - joints[0]) * (-1, 1, 1)
            assert places[bone] - places["Hips"] == pytest.approx(wanted, abs=0.03), bone


def test_a_pipe_is_idled_on_then_acted_out_in_real_time(cli, receiver, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    began = []

    def write():
        receiver.wait_until(0.5)
        began.append(receiver.now)
        (tmp_path / "pipe").write_bytes(SPEECH.clip(0.5, 2.5).encode())

    threading.Thread(target=write, daemon=True).start()
    outcome = cli("live", "input=pipe", f"port={receiver.port}", "seed=0", "controls.energy=0.3")
    assert (outcome.status, outcome.err) == (0, "")
    assert f"127.0.0.1:{receiver.port}" in outcome.out
    assert receiver.now - began[0] > 2 + 1.5
    assert receiver.highest_hand(began[0], np.inf) > receiver.highest_hand(0, began[0]) + 0.1
    ticks = np.array(list(receiver.frames)) * 30
    assert ticks == pytest.approx(ticks.round(), abs=1e-3)


def test_a_pipe_that_stays_takes_writer_after_writer_until_ctrl_c(cli, receiver, tmp_path):
    os.mkfifo(tmp_path / "pipe")

    def interrupt():
        for turn in (0.1, 0.3):
            (tmp_path / "pipe").write_bytes(SPEECH.encode())
            receiver.wait_until(turn)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    outcome = cli("live", "input=pipe", f"port={receiver.port}", "stay=true")
    assert (outcome.status, outcome.err) == (0, "")
    assert receiver.now < SPEECH.duration
    assert not [each for each in threading.enumerate() if each.name.startswith("kinesica")]


def test_a_stall_adds_no_delay_and_a_fault_reaches_the_caller(speaker, receiver):
    live = kinesica.Live(speaker, port=receiver.port)
    live.say(Audio(np.zeros(8000 * 60), 8000))
    with live._changed:
        time.sleep(1.3)
    receiver.wait_until(1.4)
    with live._changed:
        assert 60 - live._backlog.seconds == pytest.approx(receiver.now, abs=0.5)
    assert len(receiver.frames) < 30 * (receiver.now - 1)

    with pytest.raises(kinesica.InputError, match="not a finite number"):
        live.say(Audio(np.full(10, np.nan), 8000))
    live.interrupt()
    assert not live._backlog.seconds
    live._stream.finish()
    with pytest.raises(kinesica.InputError, match="has finished"), live:
        pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["input=missing.wav"], "no such file"),
        (["input=line.wav", "channels=2"], "state their rate="),
        (["input=line.wav", "rate=16"], "rate must be"),
        (["input=line.wav", "controls.enrgy=1"], "Did you mean 'energy'"),
        (["input=line.wav", "bones.hips=Pelvis"], "there is none"),
        (["input=line.wav", "character=line.wav"], "export a .glb"),
    ],
)
def test_a_mistake_gets_one_line(cli, receiver, tmp_path, settings, message):
    SPEECH.clip(0, 1).save(tmp_path / "line.wav")
    outcome = cli("live", f"port={receiver.port}", *settings)
    assert outcome.status == 1
    assert message in outcome.err
    assert outcome.err.count("\n") == 1
