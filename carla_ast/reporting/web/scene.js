// The view from above. The camera keeps the ego, the careful driver and the other party in sight.

const LEAST_VIEW = [20, 9]; // m
const VIEW_MARGIN = 4.5; // m
const LABEL_ROOM = 50; // px, on the right

function frameAt(times, time) {
  return Math.max(times.findLastIndex((each) => each <= time + 1e-6), 0);
}

function valueAt(times, values, time) {
  const frame = frameAt(times, time);
  if (frame === times.length - 1) return values[frame];
  const share = Math.max(time - times[frame], 0) / (times[frame + 1] - times[frame]);
  return values[frame] + share * (values[frame + 1] - values[frame]);
}

const poseAt = (times, track, time) => track.map((values) => valueAt(times, values, time));
const degrees = (radians) => (radians * 180) / Math.PI;

function change(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function add(parent, tag, attributes = {}) {
  return parent.appendChild(change(document.createElementNS(parent.namespaceURI, tag), attributes));
}

function addBody(parent, body, attributes) {
  const group = add(parent, "g");
  if (body.radius) {
    add(group, "circle", { r: body.radius, ...attributes });
    return group;
  }
  const [x, y] = [body.half_length, body.half_width];
  add(group, "rect", { x: -x, y: -y, width: 2 * x, height: 2 * y, rx: 0.15, ...attributes });
  if (body.kind === "vehicle" && attributes.fill) {
    const windscreen = [[0.5, 0.8], [0.2, 0.7], [0.2, -0.7], [0.5, -0.8]].map(([along, across]) => [along * x, across * y]);
    add(group, "polygon", { points: windscreen.join(" "), fill: "#fff", opacity: 0.7 });
  }
  return group;
}

function place(element, pose) {
  change(element, { visibility: pose ? "visible" : "hidden" });
  if (pose) change(element, { transform: `translate(${pose[0]} ${pose[1]}) rotate(${degrees(pose[2])})` });
}

class Scene {
  constructor(svg, { scenery, bodies }) {
    Object.assign(this, { svg, bodies, world: add(svg, "g") });
    for (const { colour: fill, rings } of scenery) {
      add(this.world, "path", { d: rings.map((ring) => `M${ring.join(" ")}Z`).join(""), fill, "fill-rule": "evenodd" });
    }
    this.route = add(this.world, "polyline", { class: "outline", stroke: colour("adversary"), "stroke-dasharray": "2 4" });
    this.actors = bodies.map((body, actor) => {
      const fill = colour(actor === 0 ? "ego" : body.adversary ? "adversary" : "other");
      return addBody(this.world, body, { fill });
    });
    this.ghost = addBody(this.world, bodies[0], { class: "outline ghost" });
    this.spared = add(this.world, "g");
    this.ring = add(svg, "circle", { class: "outline", stroke: colour("adversary") });
    this.labels = Object.fromEntries(
      ["ego", "careful", "adversary"].map((name) => [name, add(svg, "text", { fill: colour(name) })]),
    );
    this.ruler = add(svg, "path", { class: "outline", stroke: colour("ink") });
    this.rulerLabel = add(svg, "text");
    this.rulerLabel.textContent = "5 m";
  }

  show(episode) {
    this.episode = episode;
    const [xs, ys] = episode.tracks[episode.focus];
    change(this.route, { points: xs.map((x, frame) => [x, ys[frame]]).join(" ") });
    this.spared.replaceChildren();
    addBody(this.spared, this.bodies[episode.focus], { class: "outline ghost" });
  }

  draw(time) {
    const { times, tracks, ghost, focus, onset, onsetName, contact } = this.episode;
    const over = time >= times.at(-1) - 1e-6;
    const poses = tracks.map((track) => poseAt(times, track, time));
    const careful = ghost && time >= ghost.times[0] && poseAt(ghost.times, ghost.track, time);
    const spared = careful && over && ghost.times.at(-1) > times.at(-1) + 0.01 && poseAt(ghost.times, ghost.spared, time);
    poses.forEach((pose, actor) => place(this.actors[actor], pose));
    place(this.ghost, careful);
    place(this.spared, spared);

    const { toScreen, scale } = this.aim([poses[0], poses[focus], careful].filter(Boolean));
    const [ego, other] = [this.bodies[0], this.bodies[focus]];
    const hazard = onsetName === "hazard" && onset !== null && time >= onset - 1e-6;
    const [x, y] = toScreen(poses[focus]);
    const radius = other.radius ? Math.max(other.radius * scale + 6, 10) : 0;
    change(this.ring, { cx: x, cy: y, r: hazard || (over && contact) ? radius : 0 });
    const name = over && contact ? "contact" : hazard ? "hazard" : other.kind;
    const reach = (body, pose) => {
      const turned = pose[2] - this.episode.heading;
      const [cos, sin] = [Math.abs(Math.cos(turned)), Math.abs(Math.sin(turned))];
      return [cos, sin].map((share, axis) => scale * (share * body.half_length + (axis ? cos : sin) * body.half_width));
    };
    // Beside the other party, on the side that is away from the ego.
    const side = x >= toScreen(poses[0])[0] ? 1 : -1;
    this.label("adversary", name, [x + side * (5 + radius + reach(other, poses[focus])[0]), y], 4);
    this.labels.adversary.style.textAnchor = side > 0 ? "start" : "end";
    this.label("ego", "planner", toScreen(poses[0]), 16 + reach(ego, poses[0])[1]);
    const ghostPose = careful || poses[0];
    this.label("careful", careful ? "careful driver" : "", toScreen(ghostPose), -8 - reach(ego, ghostPose)[1]);
  }

  label(name, text, [x, y], below) {
    change(this.labels[name], { x, y: y + below }).textContent = text;
  }

  aim(poses) {
    const { width, height } = this.svg.getBoundingClientRect();
    const { heading } = this.episode;
    const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
    const turn = ([x, y]) => [x * cos + y * sin, y * cos - x * sin];
    const spans = [0, 1].map((axis) => {
      const values = poses.map((pose) => turn(pose)[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return { middle: (low + high) / 2, size: Math.max(high - low + 2 * VIEW_MARGIN, LEAST_VIEW[axis]) };
    });
    const scale = Math.min((width - LABEL_ROOM) / spans[0].size, height / spans[1].size);
    const [left, top] = [(width - LABEL_ROOM) / 2 - scale * spans[0].middle, height / 2 + scale * spans[1].middle];
    change(this.world, { transform: `translate(${left} ${top}) scale(${scale} ${-scale}) rotate(${-degrees(heading)})` });
    change(this.ruler, { d: `M12 ${height - 16}v5h${5 * scale}v-5` });
    change(this.rulerLabel, { x: 12 + 2.5 * scale, y: height - 17 });
    return { scale, toScreen: (pose) => [left + scale * turn(pose)[0], top - scale * turn(pose)[1]] };
  }
}
