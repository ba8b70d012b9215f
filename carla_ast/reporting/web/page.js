// What every page has: its data, its charts and its copy buttons.

const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const AXIS = { fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e9ecf0", title: { standoff: 8 } };
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("ink") },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    dragmode: false,
    xaxis: AXIS,
    yaxis: AXIS,
  },
};

// Compiling plotly.js is most of the time that the page takes to open, so it waits until the rest has been painted.
let plotlyLoaded;
async function loadPlotly() {
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  document.head.append(Object.assign(document.createElement("script"), { text: byId("plotly").text }));
}

async function plot(element, traces, layout, config = {}) {
  await (plotlyLoaded ??= loadPlotly());
  const settings = { displayModeBar: false, responsive: true, ...config };
  return Plotly.react(element, traces, { template: TEMPLATE, ...layout }, settings);
}

async function drawCharts(charts) {
  for (const element of document.querySelectorAll("[data-chart]")) {
    await new Promise(setTimeout); // the page answers between charts
    const chart = charts[element.dataset.chart];
    await plot(element, chart.data, chart.layout);
    element.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (Number.isInteger(customdata)) document.dispatchEvent(new CustomEvent("episode", { detail: customdata }));
    });
  }
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const code = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

const data = await unpack(byId("data").textContent);
