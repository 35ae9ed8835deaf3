// Validates glTF files and plays their last animation in three.js, or a .vrma on a VRM in three-vrm.
// Reads [{file, avatar?, times}] from stdin, and prints [{errors, places: {node: [[x, y, z]]}}].
import { readFileSync } from "node:fs";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { createVRMAnimationClip, VRMAnimationLoaderPlugin } from "@pixiv/three-vrm-animation";
import validator from "gltf-validator";
import { AnimationMixer, LoopOnce, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

console.warn = () => {};

function load(file) {
  const loader = new GLTFLoader();
  loader.register(() => ({ name: "no images", loadTexture: async () => new Texture() }));
  loader.register((parser) => new VRMLoaderPlugin(parser));
  loader.register((parser) => new VRMAnimationLoaderPlugin(parser));
  return loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
}

async function play({ file, avatar, times }) {
  const gltf = await load(file);
  const shown = avatar ? await load(avatar) : gltf;
  const { vrm } = shown.userData;
  const clip = avatar
    ? createVRMAnimationClip(gltf.userData.vrmAnimations[0], vrm)
    : gltf.animations.at(-1);
  const mixer = new AnimationMixer(shown.scene);
  const action = mixer.clipAction(clip).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  const nodes = await shown.parser.getDependencies("node");
  const places = {};
  for (const time of times) {
    action.reset().play();
    mixer.setTime(time);
    if (avatar) vrm.humanoid.update();
    nodes.forEach((node, index) => {
      const name = shown.parser.json.nodes[index].name;
      (places[name] ??= []).push(node.getWorldPosition(new Vector3()).toArray());
    });
  }
  return places;
}

const results = [];
for (const job of JSON.parse(readFileSync(0, "utf8"))) {
  const { issues } = await validator.validateBytes(readFileSync(job.file), { maxIssues: 0 });
  const errors = issues.messages.filter((m) => m.severity === 0).map((m) => `${m.code} ${m.pointer}`);
  results.push({ errors, places: job.times ? await play(job) : null });
}
console.log(JSON.stringify(results));
