// Charts, by Plotly, which is loaded when the first one is needed.

import { h } from "../dom.js";

export const COLOURS = ["#0f6e7e", "#d9730d", "#7a4fb5", "#2f8a3d", "#c23b6b", "#5b6770"];

const figures = new WeakMap();
let loading = null;

export function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The charts could not be loaded."));
    };
    const onload = () => resolve(window.Plotly);
    document.head.append(h("script", { src: "static/plotly.js", onload, onerror }));
  });
  return loading;
}

/** Plotly reads tags in text, even links. */
export const plain = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export function chart(label, data, across, up, { xaxis, yaxis, ...more } = {}) {
  const axis = (text) => ({
    title: { text: plain(text), standoff: 6 },
    automargin: true,
    zeroline: false,
    fixedrange: true,
    gridcolor: "#e8ecee",
  });
  const layout = {
    xaxis: { ...axis(across), ...xaxis },
    yaxis: { ...axis(up), ...yaxis },
    height: 340,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1d282d" },
    legend: { orientation: "h", y: 1.02, yanchor: "bottom", x: 0 },
    hovermode: "closest",
    ...more,
  };
  const place = h("div.chart", { role: "img", "aria-label": label });
  place.style.height = `${layout.height}px`;
  figures.set(place, { data, layout });
  const watcher = new ResizeObserver(async () => {
    const library = await plotly();
    if (!place.isConnected) return library.purge(place);
    const sized = structuredClone({ ...layout, width: place.clientWidth });
    await library.react(place, data, sized, { displayModeBar: false });
  });
  watcher.observe(place);
  return place;
}

/** The chart as an image that needs no script. */
export async function pictureOf(place, width) {
  const { data, layout } = structuredClone(figures.get(place));
  const size = { format: "svg", width, height: layout.height };
  return h("img", {
    src: await (await plotly()).toImage({ data, layout }, size),
    alt: place.ariaLabel,
  });
}
