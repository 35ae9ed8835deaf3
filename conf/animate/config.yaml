input: null  # speech: a sound or video file, or a folder of lines; only an idle needs none
output: ???  # .glb, .gltf, .vrm, .vrma, .bvh, .npz, .html, .mp4, or a folder for a file of each line
character: null  # a .glb, .gltf or .vrm to animate; null is our mannequin, or the model's skeleton
bones: {}  # the character's bones that are not found unaided, such as bones.hips=Pelvis
model: null  # a gesture run's folder, or a model file; null is the speaker that ships
format: null  # of the files in an output folder; null is glb with a character, and otherwise bvh
settle: null  # start and end in the idle pose; null is true for a folder or with an idle
idle: null  # true, or its seconds: add a clip "idle" that loops and joins the settled ones
controls: {}  # from -2 to 2, by name: controls.energy=0.5, controls.size, controls.hand_height...
cues: null  # such as wave@1.5,nod@3: point, wave, shrug, nod, shake or a motion file; LINE:wave@1.5
seed: speech  # a number fixes the take; "speech" gives each line a seed of its own
size: null  # of a video, in pixels
