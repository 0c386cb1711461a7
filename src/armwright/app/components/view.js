// An arm in 3D, with its obstacles, its parts and the lab's canvas, if it has them.
// It draws only when something has changed. The data in `arm` comes from `Drawing.scene`, in drawing.py.
import { THREE, OrbitControls } from "nicegui-scene";
import { COLORS, materialOf, placed, setHeld, setHit } from "view_solids";
import { jointMesh, obstacleMesh, partGroup, shapeMesh } from "view_solids";

const Y_AXIS = new THREE.Vector3(0, 1, 0);
const MATRIX_SIZE = 16; // How many numbers a link's pose has.
const FIELD_OF_VIEW = 32; // degrees
const MAX_FRAME_DELAY = 200; // ms
const NEAR = 0.25; // Of the arm's reach. An obstacle is kept in view up to this far from the arm.
const RADII_TO_OBSTACLES = 3; // The camera's least distance, in radii of the ball around all that is kept in view.
const CLOSE_UP = 1.2; // Of the arm's reach. The camera's distance from a collision.
const NO_MARKS = { held: [], resting: [], hit_links: [], hit_parts: [], hit_obstacles: [] };

const vectorOf = (point) => new THREE.Vector3(...point);

// A camera that carries its own light, so that the side in view is always lit.
function litCamera() {
  const light = new THREE.DirectionalLight("white", 1.9).translateX(0.5).translateY(1);
  light.target = new THREE.Object3D().translateZ(-1);
  return new THREE.PerspectiveCamera(FIELD_OF_VIEW).add(light, light.target);
}

function disposeContent(group) {
  group.traverse((object) => {
    object.geometry?.dispose();
    object.material?.dispose();
  });
  group.clear();
}

export default {
  template: `
    <div>
      <div class="overlay">
        <label v-if="hasShapes"><input type="checkbox" v-model="solid" /> Shapes</label>
        <label v-if="arm?.obstacles.length"><input type="checkbox" v-model="showsObstacles" /> Obstacles</label>
        <label><input type="checkbox" v-model="frames" /> Frames</label>
        <button @click="fit()">Fit view</button>
      </div>
      <p v-if="failed" class="problem">This browser gives no WebGL, so there is no 3D view.</p>
    </div>`,
  // `start` has the links' first poses, `canvas` a grid of points, and `passed` more points to keep in view.
  props: { arm: Object, start: Array, canvas: Array, passed: Array },
  data: () => ({ solid: true, showsObstacles: true, frames: false, failed: false }),
  computed: {
    hasShapes() {
      return this.arm?.links.some((link) => link.shapes.length);
    },
  },
  watch: {
    start: "build",
    solid: "draw",
    showsObstacles: "draw",
    frames: "draw",
  },
  mounted() {
    try {
      this.renderer = new THREE.WebGLRenderer({ antialias: true, preserveDrawingBuffer: true });
    } catch {
      this.failed = true;
      return;
    }
    this.renderer.setPixelRatio(devicePixelRatio);
    this.$el.prepend(this.renderer.domElement);
    this.$el.view = this;
    this.scene = new THREE.Scene();
    this.scene.background = new THREE.Color(COLORS.background);
    this.camera = litCamera();
    this.content = new THREE.Group();
    this.scene.add(this.camera, this.content, new THREE.AmbientLight("white", 1.1));
    this.textureImage = document.createElement("canvas");
    this.texture = new THREE.CanvasTexture(this.textureImage);
    this.texture.colorSpace = THREE.SRGBColorSpace;
    this.texture.anisotropy = 4;
    this.observer = new ResizeObserver(() => this.resize());
    this.observer.observe(this.$el);
    this.onPainted = (event) => this.repaint(event.detail);
    addEventListener("painted", this.onPainted);
    this.build();
  },
  unmounted() {
    removeEventListener("painted", this.onPainted);
    this.observer?.disconnect();
    this.renderer?.dispose();
  },
  methods: {
    // Build the scene afresh. The camera stays where it is, unless the arm is much changed.
    build() {
      if (!this.renderer || !this.arm) return;
      const { size, up, links, sticks, tool, obstacles, parts } = this.arm;
      const thickness = size / 60;
      disposeContent(this.content);
      this.shapes = [];
      this.skeleton = []; // The joints, the tip and the sticks.
      this.axes = [];
      this.links = links.map((link, i) => this.buildLink(link, i, thickness));
      this.tip = new THREE.Mesh(new THREE.SphereGeometry(0.8 * thickness, 16, 12), materialOf(COLORS.ink));
      this.links[tool].add(this.addToSkeleton(this.tip, links[tool].bare));
      this.sticks = sticks.map(({ bare }) => {
        const geometry = new THREE.CylinderGeometry(0.7 * thickness, 0.7 * thickness, 1, 16);
        return this.addToSkeleton(new THREE.Mesh(geometry, materialOf(COLORS.stick)), bare);
      });
      const floor = new THREE.GridHelper(2.4 * size, 12, COLORS.gridAxes, COLORS.gridLines);
      if (up === "z") floor.rotateX(Math.PI / 2);
      this.obstacles = obstacles.map(obstacleMesh);
      this.parts = parts.map(({ shapes }) => partGroup(shapes));
      this.content.add(...this.links, ...this.sticks, ...this.obstacles, floor);
      this.mark(this.marks ?? NO_MARKS);
      this.cone = null;
      if (this.canvas) this.addCanvas(floor);
      this.pose(this.start, this.spray);
      const framing = `${up} ${size.toPrecision(1)} ${links.length} ${obstacles.length} ${this.passed.at(-1)}`;
      if (framing !== this.lastFraming) this.fit();
      this.lastFraming = framing;
    },
    buildLink({ shapes, joint, bare }, index, thickness) {
      const link = placed(new THREE.Group());
      for (const shape of shapes) {
        const mesh = shapeMesh(shape, index);
        this.shapes.push(mesh);
        link.add(mesh);
      }
      if (joint) link.add(this.addToSkeleton(jointMesh(joint, thickness), bare));
      const axes = new THREE.AxesHelper(this.arm.size / 7);
      this.axes.push(axes);
      return link.add(axes);
    },
    // A bare body is one that its shapes do not show, as when its mesh is missing.
    addToSkeleton(mesh, isBare) {
      mesh.userData.bare = isBare;
      this.skeleton.push(mesh);
      return mesh;
    },
    // Add the canvas and the gun's cone, and lower the floor to below the canvas.
    addCanvas(floor) {
      const segments = Math.sqrt(this.canvas.length) - 1;
      const surface = new THREE.PlaneGeometry(1, 1, segments, segments);
      surface.attributes.position.array.set(this.canvas.flat());
      // Unlit, so that the paint has its true colour.
      const paint = new THREE.MeshBasicMaterial({ map: this.texture, side: THREE.DoubleSide });
      const face = new THREE.Mesh(surface, paint);
      const ink = new THREE.LineBasicMaterial({ color: COLORS.ink });
      const edge = new THREE.LineSegments(new THREE.EdgesGeometry(surface, 60), ink);
      floor.position.z = Math.min(0, ...this.canvas.map(([, , z]) => z)) - this.arm.size / 100;
      const cone = new THREE.ConeGeometry(0.5, 1, 20, 1, true).translate(0, -0.5, 0).rotateX(Math.PI / 2);
      this.cone = new THREE.Mesh(cone, new THREE.MeshBasicMaterial({ transparent: true, opacity: 0.6 }));
      this.links[this.arm.tool].add(this.cone);
      this.content.add(face, edge);
    },
    // Move the links to these poses. `spray` has the fields of `Spray`, in view.py.
    pose(poses, spray) {
      if (poses.length !== MATRIX_SIZE * this.links?.length) return;
      this.links.forEach((link, i) => link.matrix.fromArray(poses, MATRIX_SIZE * i));
      this.arm.sticks.forEach(({ ends }, i) => {
        const [start, end] = ends.map(([link, point]) => vectorOf(point).applyMatrix4(this.links[link].matrix));
        const stick = this.sticks[i];
        stick.position.lerpVectors(start, end, 0.5);
        stick.scale.y = start.distanceTo(end) || 1e-9;
        stick.quaternion.setFromUnitVectors(Y_AXIS, end.sub(start).normalize());
      });
      this.spray = spray;
      if (this.cone && spray) {
        this.cone.scale.set(spray.width, spray.height, spray.length);
        this.cone.quaternion.setFromUnitVectors(new THREE.Vector3(0, 0, -1), vectorOf(spray.direction));
        this.cone.material.color.set(spray.is_on ? COLORS.sprayOn : COLORS.sprayOff);
      }
      this.draw();
    },
    // Put the parts in their places, and highlight what has collided. See `Marks`, in view.py.
    mark(marks) {
      this.marks = marks;
      if (!this.links) return;
      const { links, sticks, obstacles, parts, tool } = this.arm;
      const isLinkHit = (i) => marks.hit_links.includes(links[i].name);
      for (const group of this.parts) group.removeFromParent();
      this.links.forEach((link, i) => setHit(link, isLinkHit(i)));
      this.sticks.forEach((stick, i) => setHit(stick, isLinkHit(sticks[i].ends[1][0])));
      this.obstacles.forEach((mesh, i) => setHit(mesh, marks.hit_obstacles.includes(obstacles[i].name)));
      // A tool with no shape is checked at its tip, which must then show, even inside a part's marker.
      const isToolAPoint = isLinkHit(tool) && !links.some((link, i) => isLinkHit(i) && link.shapes.length);
      this.tip.userData.bare = links[tool].bare || isLinkHit(tool);
      this.tip.scale.setScalar(isToolAPoint ? 2 : 1);
      const restingPoses = new Map(marks.resting);
      this.parts.forEach((group, i) => {
        const name = parts[i].name;
        const isHeld = marks.held.includes(name);
        const restingPose = restingPoses.get(name);
        group.visible = isHeld || Boolean(restingPose);
        group.matrix.identity();
        (isHeld ? this.links[tool] : this.content).add(placed(group, restingPose));
        setHeld(group, isHeld);
        setHit(group, marks.hit_parts.includes(name));
      });
      this.draw();
    },
    // Bring the camera near to where the highlighted solids meet, as far as the boxes around them tell.
    closeIn() {
      if (!this.links) return;
      this.scene.updateMatrixWorld(true);
      const boxes = ["links", "parts", "obstacles"].map((kind) => {
        const hit = this[kind].filter((_, i) => this.marks[`hit_${kind}`].includes(this.arm[kind][i].name));
        return hit.reduce((box, solid) => box.expandByObject(solid), new THREE.Box3());
      });
      const [first, second] = boxes.filter((box) => !box.isEmpty());
      if (!first) return;
      const center = (second ?? first).getCenter(new THREE.Vector3());
      first.clampPoint(center, center);
      const offset = this.camera.position.clone().sub(this.controls.target);
      this.camera.position.copy(offset.clampLength(0, CLOSE_UP * this.arm.size).add(center));
      this.controls.target.copy(center);
      this.controls.update();
    },
    // Copy the picture that picture.js has just drawn onto the canvas in the scene.
    repaint(image) {
      if (this.textureImage.width !== image.width || this.textureImage.height !== image.height) {
        this.textureImage.width = image.width;
        this.textureImage.height = image.height;
        this.texture.dispose(); // Its storage can't change size.
      }
      this.textureImage.getContext("2d").drawImage(image, 0, 0);
      this.texture.needsUpdate = true;
      this.draw();
    },
    // The direction from the scene's centre to the camera, the camera's up, and its distance in radii.
    viewpoint() {
      if (this.canvas) return { direction: [0.1, -0.8, 1], up: [0, 0, 1], radii: 3 };
      if (this.arm.up === "z") return { direction: [0.55, -1, 0.5], up: [0, 0, 1], radii: 4.2 };
      return { direction: [0.3, 0.3, 1], up: [0, 1, 0], radii: 4.2 };
    },
    // Move the camera so that the arm, the canvas, the `passed` points and the near obstacles are in view.
    fit() {
      if (!this.links) return;
      const { size } = this.arm;
      const origins = this.links.map((link) => new THREE.Vector3().setFromMatrixPosition(link.matrix));
      const others = [...(this.canvas ?? []), ...this.passed].map(vectorOf);
      const bounds = new THREE.Box3().setFromPoints([...origins, ...others]);
      if (this.canvas) bounds.expandByScalar(size / 14); // The elbow swings out.
      const armRadius = Math.max(bounds.getBoundingSphere(new THREE.Sphere()).radius, 0.45 * size);
      this.addNearObstacles(bounds);
      const { center, radius } = bounds.getBoundingSphere(new THREE.Sphere());
      const { direction, up, radii } = this.viewpoint();
      const distance = Math.max(radii * armRadius, RADII_TO_OBSTACLES * radius) / Math.min(this.camera.aspect, 1);
      this.camera.up.set(...up);
      this.camera.near = size / 100;
      this.camera.far = 100 * (size + radius);
      this.camera.position.copy(vectorOf(direction).setLength(distance).add(center));
      this.controls?.dispose();
      this.controls = new OrbitControls(this.camera, this.renderer.domElement);
      this.controls.target.copy(center);
      this.controls.addEventListener("change", () => this.draw());
      this.controls.update();
      this.resize();
    },
    // Widen a box to hold what is near it of each obstacle. A plane has no end, so it is left out.
    addNearObstacles(bounds) {
      const near = bounds.clone().expandByScalar(NEAR * this.arm.size);
      this.obstacles.forEach((mesh, i) => {
        if (!this.arm.obstacles[i].endless) bounds.union(new THREE.Box3().setFromObject(mesh).intersect(near));
      });
    },
    resize() {
      const { clientWidth: width, clientHeight: height } = this.$el;
      if (!width || !height) return;
      this.renderer.setSize(width, height, false);
      this.camera.aspect = width / height;
      this.camera.updateProjectionMatrix();
      this.draw();
    },
    // Ask for a frame. A slow graphics card gets fewer, so that it never holds up the controls.
    draw() {
      if (this.pending || !this.links) return;
      const delay = Math.min(2 * (this.frameTime ?? 0), MAX_FRAME_DELAY);
      this.pending = setTimeout(() => requestAnimationFrame(this.renderFrame), delay);
    },
    renderFrame() {
      const began = performance.now();
      const isSolid = this.solid && this.hasShapes;
      for (const shape of this.shapes) shape.visible = isSolid;
      for (const mesh of this.skeleton) mesh.visible = !isSolid || mesh.userData.bare;
      for (const mesh of this.obstacles) mesh.visible = this.showsObstacles;
      for (const axes of this.axes) axes.visible = this.frames;
      this.renderer.render(this.scene, this.camera);
      this.pending = null;
      setTimeout(() => (this.frameTime = performance.now() - began)); // Once the frame is composed.
    },
  },
};
