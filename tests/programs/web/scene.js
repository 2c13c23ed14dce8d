// A three.js scene with physically based materials, a shadow map and antialiasing. Importing it draws one frame.
import * as THREE from "three";
import { medianTime } from "./timing.js";

/** @returns {THREE.Texture} */
function tiles() {
  const size = 512;
  const texels = new Uint8Array(size * size * 4);
  for (let index = 0; index < size * size; index++) {
    const [x, y] = [index % size, Math.floor(index / size)];
    const shade = ((x ^ y) & 128 ? 200 : 140) + 20 * Math.sin(x / 9) * Math.sin(y / 9);
    texels.set([shade, shade, shade - 15, 255], index * 4);
  }
  return Object.assign(new THREE.DataTexture(texels, size, size), {
    colorSpace: THREE.SRGBColorSpace,
    generateMipmaps: true,
    magFilter: THREE.LinearFilter,
    minFilter: THREE.LinearMipmapLinearFilter,
    needsUpdate: true,
  });
}

const renderer = new THREE.WebGLRenderer({ antialias: true });
renderer.setSize(1280, 720);
renderer.shadowMap.enabled = true;
renderer.toneMapping = THREE.ACESFilmicToneMapping;
document.body.append(renderer.domElement);

const map = tiles();
const floor = new THREE.Mesh(new THREE.PlaneGeometry(24, 24), new THREE.MeshStandardMaterial({ map }));
floor.rotation.x = -Math.PI / 2;
floor.receiveShadow = true;

const shapes = [
  new THREE.TorusKnotGeometry(0.5, 0.18, 96, 12),
  new THREE.SphereGeometry(0.7, 32, 16),
  new THREE.BoxGeometry(),
];
const things = Array.from({ length: 35 }, (_, index) => {
  const color = new THREE.Color().setHSL(index / 35, 0.7, 0.5);
  const finish = { color, roughness: 0.3 + (index % 4) / 6, metalness: (index % 2) / 2 };
  const material = new THREE.MeshStandardMaterial(index % 3 ? { ...finish, map } : finish);
  const thing = new THREE.Mesh(shapes[index % 3], material);
  thing.position.set(((index % 7) - 3) * 2.2, 1, (Math.floor(index / 7) - 2) * 2.2);
  thing.castShadow = thing.receiveShadow = true;
  return thing;
});

const sun = new THREE.DirectionalLight(0xffffff, 2.5);
sun.position.set(-6, 12, 4);
sun.castShadow = true;
sun.shadow.mapSize.set(1024, 1024);
sun.shadow.normalBias = 0.05;
Object.assign(sun.shadow.camera, { left: -11, right: 11, top: 11, bottom: -11 });
const lamp = new THREE.PointLight(0xffc080, 40);
lamp.position.set(3, 4, 3);

const scene = new THREE.Scene().add(floor, ...things, sun, lamp, new THREE.HemisphereLight(0x8090c0, 0x403020));
scene.background = new THREE.Color(0x203040);
const camera = new THREE.PerspectiveCamera(50, 1280 / 720, 0.5, 60);
camera.position.set(0, 7, 11);
camera.lookAt(0, 0, 0);

const gl = renderer.getContext();

/** @param {number} frame */
function draw(frame) {
  for (const [index, thing] of things.entries()) thing.rotation.set(index, index + frame / 30, 0);
  renderer.render(scene, camera);
  // Reading a pixel keeps the page from running ahead of the driver.
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
}
draw(0);

/** @returns {string} */
export function rendererName() {
  return gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
}

/** @returns {Promise<number>} The milliseconds from one animation frame to the next, compositing included. */
export function frameTime() {
  return medianTime(async (frame) => {
    await new Promise(requestAnimationFrame);
    draw(frame);
  });
}
