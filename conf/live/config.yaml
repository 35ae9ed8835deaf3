input: ???  # speech: a sound file, a named pipe, or - for standard input
model: null  # a gesture run's folder, or a model file; null is the speaker that ships
character: null  # the receiver's avatar, as .vrm, .glb or .gltf; null is our mannequin
bones: {}  # the character's joints that are not found unaided, as bones.hips=Pelvis
controls: {}  # added to the model's own, as controls.energy=0.5
host: null  # of the receiver; null is this machine, 127.0.0.1
port: null  # of the receiver; null is the protocol's usual one, 39539
rate: null  # of raw samples, which have no WAV header
channels: null  # of raw samples; null is 1
format: null  # of raw samples: s16le, as null is, or f32le, s24le, s32le, f64le, u8, alaw, mulaw
stay: false  # keep idling when the input ends; a named pipe then waits for its next writer
seed: null  # a number fixes the idle and the choice of gestures
