// Speed, acceleration, time to collision and RSS on one time axis, with a cursor.

const MARGIN = { l: 72, r: 10, t: 20, b: 24, autoexpand: false };
const ROWS = [
  { title: "speed<br>m/s", domain: [0.7, 1], rangemode: "tozero" },
  { title: "accel.<br>m/s²", domain: [0.41, 0.66], rangemode: "tozero", zeroline: true, zerolinecolor: "#aab1bb" },
  { title: "TTC<br>s", domain: [0.17, 0.37], range: [-0.2, 5], tickvals: [0, 2, 4] },
  { domain: [0, 0.13], range: [-0.6, 1.6], tickvals: [0, 1], ticktext: ["improper", "RSS danger"] },
];
const RSS_STATES = ["safe", "danger, proper", "danger, improper"];

const endOf = ({ times, ghost, passing }) => Math.max(...[{ times }, ghost, passing].map((each) => each?.times.at(-1) ?? 0.1), 0.1);

function signalTraces({ times, ghost, passing, speed, otherSpeed, acceleration, asked, ttc, rss }) {
  const line = (row, x, y, name, style) => ({
    x, y, yaxis: `y${row}`, mode: "lines", line: { color: colour(name), width: 2.5, ...style },
  });
  const band = (level, height, name) => {
    const frames = times.map((_, frame) => frame).filter((frame) => rss[frame] >= level && frame + 1 < times.length);
    const x = frames.flatMap((frame) => [times[frame], times[frame + 1], null]);
    return line(4, x, x.map(() => height), name, { width: 10 });
  };
  return [
    line(1, passing?.times ?? [], passing?.speed ?? [], "passing"),
    line(2, passing?.times ?? [], passing?.acceleration ?? [], "passing", { shape: "hv" }),
    line(1, times, speed, "ego"),
    line(1, ghost?.times ?? [], ghost?.speed ?? [], "careful", { dash: "dash" }),
    line(1, times, otherSpeed, "adversary", { dash: "dot" }),
    line(2, times, acceleration, "ego", { shape: "hv" }),
    line(2, times, asked, "ink", { shape: "hv", dash: "dash", width: 1 }),
    { ...line(3, times, ttc, "ego"), mode: "lines+markers", marker: { size: 4 } },
    band(1, 1, "other"),
    band(2, 0, "adversary"),
  ];
}

function signalLayout(episode, width) {
  const { onset, onsetName, until, braked, contact, times } = episode;
  const events = [[onsetName, onset], ["brakes", braked], ["contact", contact ? times.at(-1) : null]].filter(([, x]) => x !== null);
  const apart = (50 / width) * endOf(episode); // the time that a label takes up
  const labelled = events.filter(([name, x]) => name !== "brakes" || events.filter(([, t]) => Math.abs(t - x) < apart).length < 2);
  const note = { yref: "paper", showarrow: false, font: { size: 11 } };
  const span = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const layout = {
    margin: MARGIN,
    showlegend: false,
    xaxis: { range: [0, endOf(episode)], anchor: "y4", ticksuffix: " s", showgrid: false, automargin: false },
    shapes: events.map(([, x]) => ({ ...span, type: "line", x0: x, x1: x, line: { width: 1, dash: "dot", color: colour("other") } })),
    annotations: [
      ...labelled.map(([text, x]) => {
        const xanchor = x > endOf(episode) - apart / 2 || (text === onsetName && times.at(-1) - x < apart) ? "right" : "center";
        return { ...note, text, x, y: 1, yanchor: "bottom", xanchor };
      }),
      ...ROWS.filter((row) => row.title).map(({ title, domain }) => ({
        ...note, text: title, xref: "paper", x: 0, xanchor: "left", xshift: -MARGIN.l, align: "left",
        y: (domain[0] + domain[1]) / 2, yanchor: "middle",
      })),
    ],
  };
  if (onset !== null) {
    layout.shapes.push({ ...span, type: "rect", x0: onset, x1: until, line: { width: 0 }, fillcolor: "#c8420b12" });
  }
  ROWS.forEach(({ title, ...axis }, row) => {
    const [y0, y1] = axis.domain;
    layout.shapes.push({ ...span, type: "rect", xref: "paper", x0: 0, x1: 1, y0, y1, line: { width: 1, color: colour("line") } });
    layout[`yaxis${row ? row + 1 : ""}`] = { ...axis, automargin: false, nticks: 4, tickfont: { size: 11 } };
  });
  return layout;
}

class Timeline {
  constructor(element, seek) {
    this.element = element;
    const follow = (event) => {
      if (event.buttons !== 1) return;
      const { left, width } = element.getBoundingClientRect();
      seek(((event.clientX - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r)) * endOf(this.episode));
    };
    element.addEventListener("pointerdown", follow);
    element.addEventListener("pointermove", follow);
  }

  show(episode) {
    this.episode = episode;
    const layout = signalLayout(episode, this.element.clientWidth - MARGIN.l - MARGIN.r);
    return plot(this.element, signalTraces(episode), layout, { staticPlot: true });
  }

  draw(time) {
    const { times, ghost, passing, speed, otherSpeed, acceleration, asked, ttc, rss } = this.episode;
    const frame = frameAt(times, time);
    const share = time / endOf(this.episode);
    byId("cursor").style.left = `calc(${MARGIN.l}px + ${share} * (100% - ${MARGIN.l + MARGIN.r}px))`;
    const write = (name, value, unit) => {
      byId(`now-${name}`).textContent = value === null ? "-" : `${value.toFixed(1)} ${unit}`;
    };
    write("speed", valueAt(times, speed, time), "m/s");
    write("passing", passing ? valueAt(passing.times, passing.speed, time) : null, "m/s");
    write("careful", ghost && time >= ghost.times[0] ? valueAt(ghost.times, ghost.speed, time) : null, "m/s");
    write("other", valueAt(times, otherSpeed, time), "m/s");
    write("acceleration", acceleration[frame], "m/s²");
    write("asked", asked[frame], "m/s²");
    write("ttc", ttc[frame], "s");
    // The last frame has no response, so it shows the step that led to it.
    byId("now-rss").textContent = RSS_STATES[rss[Math.max(Math.min(frame, times.length - 2), 0)]];
  }
}
