import numpy as np
import pytest

from kinesica import InputError, read_character

NAMED = ["mixamo", "unreal", "rigify", "vroid", "biped", "smplx", "numbered"]
EXPECTED = {"spine": "spine0", "chest": "spine1", "upperChest": "spine2"} | {
    "leftThumbMetacarpal": "leftThumb0",
    "rightThumbDistal": "rightThumb2",
    "leftIndexProximal": "leftIndex0",
    "rightRingIntermediate": "rightRing1",
    "leftLittleDistal": "leftLittle2",
}
EXPECTED |= {bone: bone for bone in ("hips", "neck", "head")}
EXPECTED |= {
    side + part: side + part
    for side in ("left", "right")
    for part in ("Shoulder", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toes")
}


def found(character):
    return {bone: character.skeleton.names[joint] for bone, joint in character.humanoid.items()}


@pytest.mark.parametrize(
    "kind",
    [
        *({"style": style, "twists": "beside"} for style in NAMED),
        {"style": "rigify", "broken": True, "twists": "between"},
        {"style": "anonymous", "droop": 45, "rolls": 1},
        {"style": "anonymous", "vrm": 0},
        {"style": "anonymous", "vrm": 1},
    ],
    ids=str,
)
def test_every_bone_is_found(figure, tmp_path, kind):
    made = figure(**kind)
    bones = found(read_character(made.write(tmp_path / "me.glb")))
    assert len(bones) == 52
    assert {bone: bones[bone] for bone in EXPECTED} == {
        bone: made.name(key) for bone, key in EXPECTED.items()
    }


def test_rigifys_controls_are_passed_over_for_the_bones_that_deform(figure, glb, tmp_path):
    tree, blob = figure(style="rigify").gltf()
    bones = len(tree["skins"][0]["joints"])
    for prefix in ("ORG-", "MCH-", ""):
        start = len(tree["nodes"]) - 1
        for node in tree["nodes"][1:bones]:
            children = [child + start for child in node.get("children", [])]
            name = node["name"].replace("DEF-", prefix)
            name = {"spine": "hips", "spine.008": "neck", "spine.009": "head"}.get(name, name)
            tree["nodes"].append(node | {"name": name, "children": children})
        tree["nodes"][0]["children"].insert(0, start + 1)
    character = read_character(glb(tree, blob).write(tmp_path / "me.glb"))
    assert len(character.skeleton) > 200
    assert len(character.humanoid) == 52
    assert all(name.startswith("DEF-") for name in found(character).values())


def read_with(made, glb, folder, change):
    file = glb(*made.gltf())
    change(file)
    return found(read_character(file.write(folder / "me.glb")))


def all_found(made, bones):
    return all(bones.get(bone) == made.name(key) for bone, key in EXPECTED.items())


@pytest.mark.parametrize("style", ["mixamo", "numbered"])
def test_controls_with_the_names_of_bones_are_passed_over(figure, glb, tmp_path, style):
    made = figure(style=style)

    def add_controls(file):
        for side, x in (("L", 1), ("R", -1)):
            for name in ("Wrist", "Elbow", "Clavicle", "Knee", "Ankle", "Ball"):
                file.hang(made.name("root"), (f"{name}.{side}", [0.3 * x, 0.1 * len(name), 0.4]))
        file.hang(made.name("root"), ("head", [0, 1.6, 1]))

    assert all_found(made, read_with(made, glb, tmp_path, add_controls))


def test_wings_and_leg_twists_do_not_mislead_the_search_by_shape(figure, glb, tmp_path):
    made = figure(style="anonymous", droop=40)

    def add_helpers(file):
        nodes = file.tree["nodes"]
        for side, x in (("left", 1), ("right", -1)):
            wing = ((f"Bone.{x}.{n}", [0.35 * x, 0, -0.1]) for n in range(4))
            file.hang(made.name("spine2"), *wing)
            knee = file.index(made.name(f"{side}LowerLeg"))
            half = nodes[knee]["translation"] = [v / 2 for v in nodes[knee]["translation"]]
            file.hang(made.name(f"{side}UpperLeg"), (f"Bone.{x}", half))
            nodes[file.index(made.name(f"{side}UpperLeg"))]["children"].remove(knee)
            nodes[-1]["children"] = [knee]

    assert all_found(made, read_with(made, glb, tmp_path, add_helpers))


def test_japanese_names_are_read(figure, glb, tmp_path):
    made = figure(style="anonymous", twists="between", fingers=False)
    parts = {"Shoulder": "肩", "UpperArm": "腕", "LowerArm": "ひじ", "Hand": "手首"}
    parts |= {"UpperLeg": "足", "LowerLeg": "ひざ", "Foot": "足首", "Toes": "つま先"}
    sides = {"left": "左", "right": "右"}
    names = {side + part: sides[side] + word for side in sides for part, word in parts.items()}

    def rename(file):
        for key, name in names.items():
            file.tree["nodes"][file.index(made.name(key))]["name"] = name
        for x in (1, -1):  # plaits, which are longer than the arms
            file.hang(made.name("head"), *((f"髪{x}{n}", [0.05 * x, -0.3, 0]) for n in range(4)))

    assert read_with(made, glb, tmp_path, rename).items() >= names.items()


def test_named_bones_overrule_the_search(figure, tmp_path):
    made = figure(style="anonymous", twists="between")
    named = {"leftLowerArm": made.name("leftLowerArmTwist"), "chest": made.name("spine2")}
    bones = found(read_character(made.write(tmp_path / "me.glb"), named))
    assert bones.items() >= named.items()
    assert bones["leftHand"] == made.name("leftHand")
    assert "upperChest" not in bones


@pytest.mark.parametrize(
    ("bones", "said"),
    [
        ({"hip": "pelvis"}, "Did you mean 'hips'"),
        ({"hips": "pelviss"}, "Did you mean 'pelvis'"),
        ({"hips": "pelvis", "head": "pelvis"}, "another joint for each"),
        (["pelvis"], "must map"),
    ],
)
def test_wrong_bones_are_refused(figure, tmp_path, bones, said):
    with pytest.raises(InputError, match=said):
        read_character(figure(style="unreal").write(tmp_path / "me.glb"), bones)


def chain(*branches):
    """A file whose nodes are `branches` of steps from one root."""
    nodes = [{"children": []}]
    for steps in branches:
        parent = 0
        for step in steps:
            nodes[parent].setdefault("children", []).append(len(nodes))
            parent = len(nodes)
            nodes.append({"translation": step})
    return {"asset": {"version": "2.0"}, "nodes": nodes}


@pytest.mark.parametrize(
    ("tree", "said"),
    [
        ({"asset": {"version": "2.0"}}, "no skeleton"),
        (chain(), "not a humanoid"),
        (chain([[0, 1, 0]] * 8), "not a humanoid"),
        (chain(*([[x, 1, 0]] * 4 for x in np.linspace(-1, 1, 5).tolist())), "not a humanoid"),
        (chain([[0, 0, 0]] * 4, [[0, 0, 0]] * 4), "not a humanoid"),
    ],
    ids=["nothing", "a box", "a snake", "a fan", "a point"],
)
def test_what_is_no_humanoid_is_refused(glb, tmp_path, tree, said):
    with pytest.raises(InputError, match=rf"^\S+it.glb: .*{said}"):
        read_character(glb(tree, b"").write(tmp_path / "it.glb"))


def test_an_animal_with_a_humans_names_is_refused(figure, glb, tmp_path):
    tree, blob = figure(droop=80).gltf()
    del tree["skins"][0]["inverseBindMatrices"]
    for node in tree["nodes"]:
        if node["name"].endswith(("Spine1", "LeftShoulder", "RightShoulder")):
            node["rotation"] = [0.5**0.5 * (1 if "Spine" in node["name"] else -1), 0, 0, 0.5**0.5]
    with pytest.raises(InputError, match="does not stand upright"):
        read_character(glb(tree, blob).write(tmp_path / "dog.glb"))
