// The solids of the 3D view: links, joints, obstacles and parts. Their data comes from drawing.py.
import { THREE } from "nicegui-scene";

const OBSTACLE_OPACITY = 0.16; // Of each face. The arm stays visible through several walls.
const PLANE_OPACITY = 0.07;
const RESTING_OPACITY = 0.3;
const SHARP_EDGE = 25; // In degrees. Faces that meet at more than this angle get a line.
const MAX_OUTLINED_FACES = 50000; // Finding the edges of a larger mesh would hold up the page.
export const COLORS = {
  background: "#eef2f6",
  evenLink: "#c3ccd6",
  oddLink: "#5d7f9f",
  revolute: "#0b5cad",
  prismatic: "#e69f00",
  stick: "#aab6c3",
  ink: "#1f2328",
  gridAxes: "#b4bec9",
  gridLines: "#d3dae2",
  obstacle: "#7c8794",
  obstacleEdge: "#59636e",
  part: "#009e73",
  hit: "#e00000",
  sprayOn: "#e00000",
  sprayOff: "#8793a0",
};

export const materialOf = (color) => new THREE.MeshStandardMaterial({ color, roughness: 0.55, metalness: 0.05 });

function decodeArray(base64, ArrayType) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new ArrayType(bytes.buffer);
}

// A box's size is its half-sides. A cylinder's and a capsule's is the radius and the half-length, along z.
function geometryOf({ type, size: [a, b, c], mesh }) {
  if (mesh) {
    const [vertices, faces] = mesh;
    const geometry = new THREE.BufferGeometry();
    geometry.setAttribute("position", new THREE.BufferAttribute(decodeArray(vertices, Float32Array), 3));
    return geometry.setIndex(new THREE.BufferAttribute(decodeArray(faces, Uint32Array), 1));
  }
  if (type === "box") return new THREE.BoxGeometry(2 * a, 2 * b, 2 * c);
  if (type === "cylinder") return new THREE.CylinderGeometry(a, a, 2 * b, 32).rotateX(Math.PI / 2);
  if (type === "capsule") return new THREE.CapsuleGeometry(a, 2 * b, 6, 24).rotateX(Math.PI / 2);
  return new THREE.SphereGeometry(1, 24, 16).scale(a, b ?? a, c ?? a);
}

// Have an object placed by its matrix alone, and return it.
export function placed(object, pose) {
  object.matrixAutoUpdate = false;
  if (pose) object.matrix.fromArray(pose);
  return object;
}

// One of a link's shapes. Without a colour of its own, it has one that alternates from link to link.
export function shapeMesh(shape, linkIndex) {
  let color = linkIndex % 2 ? COLORS.oddLink : COLORS.evenLink;
  if (shape.rgba) color = new THREE.Color().setRGB(...shape.rgba.slice(0, 3), THREE.SRGBColorSpace);
  const material = materialOf(color);
  material.flatShading = Boolean(shape.mesh);
  material.side = THREE.DoubleSide;
  return placed(new THREE.Mesh(geometryOf(shape), material), shape.pose);
}

// A cylinder for a revolute joint, and a box for a prismatic one.
export function jointMesh(joint, thickness) {
  const isRevolute = joint.type === "revolute";
  const shape = isRevolute
    ? { type: "cylinder", size: [1.7 * thickness, 1.5 * thickness] }
    : { type: "box", size: [1.4 * thickness, 1.4 * thickness, 2 * thickness] };
  const material = materialOf(isRevolute ? COLORS.revolute : COLORS.prismatic);
  return placed(new THREE.Mesh(geometryOf(shape), material), joint.pose);
}

// A see-through solid with its edges drawn.
export function obstacleMesh({ shape, endless }) {
  const geometry = geometryOf(shape);
  const material = materialOf(COLORS.obstacle);
  material.setValues({ transparent: true, opacity: endless ? PLANE_OPACITY : OBSTACLE_OPACITY, depthWrite: false });
  material.setValues({ side: THREE.DoubleSide, flatShading: Boolean(shape.mesh) });
  const mesh = placed(new THREE.Mesh(geometry, material), shape.pose);
  if (geometry.index.count <= 3 * MAX_OUTLINED_FACES) {
    const ink = new THREE.LineBasicMaterial({ color: COLORS.obstacleEdge, transparent: true, opacity: 0.7 });
    mesh.add(new THREE.LineSegments(new THREE.EdgesGeometry(geometry, SHARP_EDGE), ink));
  }
  return mesh;
}

// A part's shapes, in a group that takes the pose of the tool.
export function partGroup(shapes) {
  const group = placed(new THREE.Group());
  for (const shape of shapes) {
    const material = materialOf(COLORS.part);
    material.transparent = true;
    group.add(placed(new THREE.Mesh(geometryOf(shape), material), shape.pose));
  }
  return group;
}

// Draw a part in full while it is held, and faintly while it rests.
export function setHeld(group, isHeld) {
  for (const { material } of group.children) {
    material.opacity = isHeld ? 1 : RESTING_OPACITY;
    material.depthWrite = isHeld;
  }
}

// Colour all of an object as having collided, or give it back its own colours.
export function setHit(object, isHit) {
  object.traverse(({ material, userData, type }) => {
    if (!material || type === "AxesHelper") return;
    userData.ownColor ??= material.color.clone();
    material.color.set(isHit ? COLORS.hit : userData.ownColor);
  });
}
