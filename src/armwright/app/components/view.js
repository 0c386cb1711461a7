// An arm in 3D, with the lab's canvas if there is one. It draws only when something has changed.
import { THREE, OrbitControls } from "nicegui-scene";

const unpacked = (text, Kind) => new Kind(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const paint = (color) => new THREE.MeshStandardMaterial({ color, roughness: 0.55, metalness: 0.05 });
const Y = new THREE.Vector3(0, 1, 0);

function geometryOf({ type, size: [a, b, c], mesh }) {
  if (mesh) {
    const geometry = new THREE.BufferGeometry();
    geometry.setAttribute("position", new THREE.BufferAttribute(unpacked(mesh[0], Float32Array), 3));
    return geometry.setIndex(new THREE.BufferAttribute(unpacked(mesh[1], Uint32Array), 1));
  }
  if (type === "box") return new THREE.BoxGeometry(2 * a, 2 * b, 2 * c);
  if (type === "cylinder") return new THREE.CylinderGeometry(a, a, 2 * b, 32).rotateX(Math.PI / 2);
  if (type === "capsule") return new THREE.CapsuleGeometry(a, 2 * b, 6, 24).rotateX(Math.PI / 2);
  return new THREE.SphereGeometry(1, 24, 16).scale(a, b ?? a, c ?? a);
}

function placed(object, pose) {
  object.matrixAutoUpdate = false;
  if (pose) object.matrix.fromArray(pose);
  return object;
}

function emptied(group) {
  group.traverse((part) => (part.geometry?.dispose(), part.material?.dispose()));
  return group.clear();
}

export default {
  template: `
    <div>
      <div class="overlay">
        <label v-if="hasShapes"><input type="checkbox" v-model="solid" /> Shapes</label>
        <label><input type="checkbox" v-model="frames" /> Frames</label>
        <button @click="fit()">Fit view</button>
      </div>
      <p v-if="failed" class="problem">This browser gives no WebGL, so there is no 3D view.</p>
    </div>`,
  props: { arm: Object, start: Array, canvas: Array, passed: Array },
  data: () => ({ solid: true, frames: false, failed: false }),
  computed: {
    hasShapes() {
      return this.arm?.links.some((link) => link.shapes.length);
    },
  },
  watch: {
    start: "build",
    solid: "draw",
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
    this.scene.background = new THREE.Color("#eef2f6");
    this.camera = new THREE.PerspectiveCamera(32);
    this.camera.add(new THREE.DirectionalLight("white", 1.9).translateX(0.5).translateY(1));
    this.camera.children[0].target = this.camera.add(new THREE.Object3D().translateZ(-1)).children[1];
    this.content = new THREE.Group();
    this.scene.add(this.camera, this.content, new THREE.AmbientLight("white", 1.1));
    this.sheet = document.createElement("canvas");
    this.texture = new THREE.CanvasTexture(this.sheet);
    Object.assign(this.texture, { colorSpace: THREE.SRGBColorSpace, anisotropy: 4 });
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
    build() {
      if (!this.renderer || !this.arm) return;
      const { size, up, links, sticks, tool } = this.arm;
      const group = emptied(this.content), thin = size / 60;
      [this.shapes, this.bones, this.axes] = [[], [], []];
      this.links = links.map(({ shapes, joint, bare }, i) => {
        const link = placed(new THREE.Group());
        for (const shape of shapes) {
          const rgb = shape.rgba ? new THREE.Color().setRGB(...shape.rgba.slice(0, 3), THREE.SRGBColorSpace) : i % 2 ? "#5d7f9f" : "#c3ccd6";
          const material = Object.assign(paint(rgb), { flatShading: !!shape.mesh, side: THREE.DoubleSide });
          this.shapes.push(placed(new THREE.Mesh(geometryOf(shape), material), shape.pose));
          link.add(this.shapes.at(-1));
        }
        if (joint) {
          const shape = joint.type === "revolute" ? { type: "cylinder", size: [1.7 * thin, 1.5 * thin] } : { type: "box", size: [1.4 * thin, 1.4 * thin, 2 * thin] };
          this.bones.push(placed(new THREE.Mesh(geometryOf(shape), paint(joint.type === "revolute" ? "#0b5cad" : "#e69f00")), joint.pose));
          this.bones.at(-1).userData.bare = bare;
          link.add(this.bones.at(-1));
        }
        this.axes.push(new THREE.AxesHelper(size / 7));
        return link.add(this.axes.at(-1));
      });
      this.bones.push(new THREE.Mesh(new THREE.SphereGeometry(0.8 * thin, 16, 12), paint("#1f2328")));
      this.bones.at(-1).userData.bare = links[tool].bare;
      this.links[tool].add(this.bones.at(-1));
      this.sticks = sticks.map(() => new THREE.Mesh(new THREE.CylinderGeometry(0.7 * thin, 0.7 * thin, 1, 16), paint("#aab6c3")));
      this.sticks.forEach((stick, i) => (stick.userData.bare = sticks[i].bare));
      this.bones.push(...this.sticks);
      const floor = new THREE.GridHelper(2.4 * size, 12, "#b4bec9", "#d3dae2").rotateX(up === "z" ? Math.PI / 2 : 0);
      group.add(...this.links, ...this.sticks, floor);
      this.cone = null;
      if (this.canvas) this.addCanvas(floor);
      this.pose(this.start, this.spray);
      const key = `${up} ${size.toPrecision(1)} ${links.length} ${this.passed.at(-1)}`;
      if (key !== this.fitted) this.fit();
      this.fitted = key;
    },
    addCanvas(floor) {
      const n = Math.sqrt(this.canvas.length) - 1, surface = new THREE.PlaneGeometry(1, 1, n, n);
      surface.attributes.position.array.set(this.canvas.flat());
      // Unlit, so that the paint has its true colour.
      const sheet = new THREE.Mesh(surface, new THREE.MeshBasicMaterial({ map: this.texture, side: THREE.DoubleSide }));
      const edge = new THREE.LineSegments(new THREE.EdgesGeometry(surface, 60), new THREE.LineBasicMaterial({ color: "#1f2328" }));
      floor.position.z = Math.min(0, ...this.canvas.map((point) => point[2])) - this.arm.size / 100;
      const cone = new THREE.ConeGeometry(0.5, 1, 20, 1, true).translate(0, -0.5, 0).rotateX(Math.PI / 2);
      this.cone = new THREE.Mesh(cone, new THREE.MeshBasicMaterial({ transparent: true, opacity: 0.6 }));
      this.links[this.arm.tool].add(this.cone);
      this.content.add(sheet, edge);
    },
    pose(poses, spray) {
      if (poses.length !== 16 * this.links?.length) return;
      this.links.forEach((link, i) => link.matrix.fromArray(poses, 16 * i));
      this.arm.sticks.forEach(({ ends }, i) => {
        const [a, b] = ends.map(([link, point]) => new THREE.Vector3(...point).applyMatrix4(this.links[link].matrix));
        this.sticks[i].position.lerpVectors(a, b, 0.5);
        this.sticks[i].scale.y = a.distanceTo(b) || 1e-9;
        this.sticks[i].quaternion.setFromUnitVectors(Y, b.sub(a).normalize());
      });
      this.spray = spray;
      if (this.cone && spray) {
        this.cone.scale.set(spray[1], spray[0], spray[2]);
        this.cone.quaternion.setFromUnitVectors(new THREE.Vector3(0, 0, -1), new THREE.Vector3(...(spray[4] ?? [0, 0, -1])));
        this.cone.material.color.set(spray[3] ? "#e00000" : "#8793a0");
      }
      this.draw();
    },
    repaint(image) {
      if (this.sheet.width !== image.width || this.sheet.height !== image.height) {
        Object.assign(this.sheet, { width: image.width, height: image.height });
        this.texture.dispose(); // Its storage can't change size.
      }
      this.sheet.getContext("2d").drawImage(image, 0, 0);
      this.texture.needsUpdate = true;
      this.draw();
    },
    fit() {
      if (!this.links) return;
      const { size, up } = this.arm;
      const points = this.links.map((link) => new THREE.Vector3().setFromMatrixPosition(link.matrix));
      const bounds = new THREE.Box3().setFromPoints([...points, ...[...(this.canvas ?? []), ...this.passed].map((p) => new THREE.Vector3(...p))]);
      if (this.canvas) bounds.expandByScalar(size / 14); // The elbow swings out.
      const { center, radius } = bounds.getBoundingSphere(new THREE.Sphere());
      const way = this.canvas ? [0.1, -0.8, 1] : up === "z" ? [0.55, -1, 0.5] : [0.3, 0.3, 1];
      const distance = (this.canvas ? 3 : 4.2) * Math.max(radius, 0.45 * size) / Math.min(this.camera.aspect, 1);
      this.camera.up.set(0, +(up === "y" && !this.canvas), +(up === "z" || !!this.canvas));
      Object.assign(this.camera, { near: size / 100, far: 100 * (size + radius) });
      this.camera.position.set(...way).setLength(distance).add(center);
      this.controls?.dispose();
      this.controls = new OrbitControls(this.camera, this.renderer.domElement);
      this.controls.target.copy(center);
      this.controls.addEventListener("change", () => this.draw());
      this.controls.update();
      this.resize();
    },
    resize() {
      const { clientWidth: width, clientHeight: height } = this.$el;
      if (!width || !height) return;
      this.renderer.setSize(width, height, false);
      this.camera.aspect = width / height;
      this.camera.updateProjectionMatrix();
      this.draw();
    },
    draw() {
      if (this.pending || !this.links) return;
      // A slow graphics card gets fewer frames, so that it never holds up the controls.
      this.pending = setTimeout(() => requestAnimationFrame(() => {
        const began = performance.now(), isSolid = this.solid && this.hasShapes;
        for (const shape of this.shapes) shape.visible = isSolid;
        // A bare body is one that its shapes do not show, as when its mesh is missing.
        for (const bone of this.bones) bone.visible = !isSolid || bone.userData.bare;
        for (const axes of this.axes) axes.visible = this.frames;
        this.renderer.render(this.scene, this.camera);
        this.pending = null;
        setTimeout(() => (this.cost = performance.now() - began)); // Once the frame is composed.
      }), Math.min(2 * (this.cost ?? 0), 200));
    },
  },
};
