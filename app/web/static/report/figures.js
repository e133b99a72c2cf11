// The report's charts.

import { h, hint, number } from "../dom.js";
import { chart, COLOURS, plain } from "./chart.js";

const REGIMES = {
  no_transfer: ["No transfer", "#e0218a"],
  similarity: ["Similarity regularisation", "#ff7a1a"],
  density_ratio: ["Density ratio", "#d7263d"],
  source_only: ["Source only", "#4b1d78"],
};

const SHADES = ["#fdfbe3", "#b5e0c0", "#55aeb9", "#2a6aa0", "#173262"];
// The shades are spent on errors up to this many times the least.
const WIDEST = 6;

export const learnerName = ({ learner }) =>
  ({
    ridge: "Ridge",
    forest: "Forest",
    mlp: "Neural network",
    gaussian_process: "Gaussian process",
  })[learner] ?? learner;

export function recipeOf({ tau, rho, settings }) {
  if (tau !== null) return `τ = ${tau}, ρ = ${rho}`;
  const reads = settings.reads_sources ? "with the source as an input" : "without the source";
  return settings.logarithm ? `${reads}, on logarithms` : reads;
}

const least = (surface) => surface.rmse.flat().reduce((a, b) => Math.min(a, b));

/** For each learner, the surface of its best settings, all on one scale. */
export function heatMaps(report) {
  const groups = Map.groupBy(report.landscape, (surface) => surface.learner).values();
  const surfaces = [...groups].map((own) => own.reduce((a, b) => (least(b) < least(a) ? b : a)));
  const low = Math.max(Math.min(...surfaces.map(least)), Number.MIN_VALUE);
  const largest = surfaces.flatMap((one) => one.rmse.flat()).reduce((a, b) => Math.max(a, b));
  const high = Math.max(Math.min(largest, WIDEST * low), 1.01 * low);
  const scale = { zmin: Math.log(low), zmax: Math.log(high) };
  const ramp = h("span.ramp", { style: { background: `linear-gradient(90deg, ${SHADES})` } });
  const errors = h("li", `RMSE ${number(low, 3)}`, ramp, number(high, 3), high < largest && "+");
  const key = Object.values(REGIMES).map(([name, colour]) =>
    h("li", h("span.swatch", { style: { background: colour } }), name),
  );
  return [
    hint(
      "Held-out error in each cell: lighter is better. τ takes the source out of what the learner ",
      "is taught, and ρ is the source's share of the blend.",
    ),
    h("ul.key", errors, h("li", "★ Best cell"), key),
    h(
      "div.figures",
      surfaces.map((surface) => heatMap(surface, report, scale)),
    ),
  ];
}

/** A lone value is given by its edges, or it would be drawn as wide as the axis. */
const widened = (values) => (values.length > 1 ? values : [values[0] - 0.05, values[0] + 0.05]);

function heatMap(surface, report, scale) {
  const { tau, rho, rmse } = surface;
  const [left, right] = [tau[0], tau.at(-1)];
  const line = (regime, x, y) => ({
    x,
    y,
    name: REGIMES[regime][0],
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: REGIMES[regime][1], width: 3 },
    marker: { color: REGIMES[regime][1], size: 11, line: { color: "#fff", width: 1.5 } },
    hoverinfo: "skip",
  });
  const cells = {
    type: "heatmap",
    x: widened(tau),
    y: widened(rho),
    z: rho.map((_, row) => rmse.map((errors) => Math.log(errors[row] || Number.MIN_VALUE))),
    customdata: rho.map((_, row) => rmse.map((errors) => errors[row])),
    colorscale: SHADES.map((shade, at) => [at / (SHADES.length - 1), shade]),
    // Plotly's own colour bar, and cells with no gaps, set styles in a way that the policy forbids.
    showscale: false,
    xgap: tau.length > 30 ? 0.01 : 1,
    ygap: rho.length > 30 ? 0.01 : 1,
    hovertemplate: "τ %{x}, ρ %{y}: %{customdata:.4g}<extra></extra>",
    ...scale,
  };
  const best = {
    x: [report.tau],
    y: [report.rho],
    mode: "markers",
    marker: { symbol: "star", size: 18, color: "#111", line: { color: "#fff", width: 1.5 } },
    hoverinfo: "skip",
  };
  const data = [
    cells,
    left < 0 && line("similarity", [left, 0], [0, 0]),
    right > 0 && line("density_ratio", [0, right], [0, right]),
    line("source_only", [left, right], [1, 1]),
    line("no_transfer", [0], [0]),
    surface.learner === report.learner && best,
  ].filter(Boolean);
  const title = `${learnerName(surface)}: at best ${number(least(surface), 3)}`;
  const bare = { showgrid: false };
  const layout = { showlegend: false, height: 300, xaxis: bare, yaxis: bare };
  return h("figure", h("figcaption", title), chart(title, data, "τ", "ρ", layout));
}

export function againstMeasured({ measured, predictions, lower, upper }, target) {
  const all = [...measured, ...predictions];
  const ends = [Math.min(...all), Math.max(...all)];
  const isCrowded = measured.length > 150;
  const points = {
    x: measured,
    y: predictions,
    mode: "markers",
    marker: { color: COLOURS[0], size: isCrowded ? 4 : 7 },
    error_y: lower && {
      array: upper.map((end, at) => end - predictions[at]),
      arrayminus: lower.map((end, at) => predictions[at] - end),
      color: `rgba(15, 110, 126, ${isCrowded ? 0.12 : 0.4})`,
      thickness: 1.5,
      width: 0,
    },
    hovertemplate: "Measured %{x:.5g}, predicted %{y:.5g}<extra></extra>",
  };
  const line = { color: "#8a949a", width: 1, dash: "dash" };
  const equal = { x: ends, y: ends, mode: "lines", line, hoverinfo: "skip" };
  const [across, up] = ["Measured", "Predicted"].map((kind) => `${kind} ${target ?? ""}`);
  return chart("Predicted against measured", [equal, points], across, up, { showlegend: false });
}

export function domains(plots) {
  const titles = { before: "Before", after: "After", tca: "In TCA's components" };
  const figures = Object.entries(titles).map(([which, title]) => {
    const data = plots[which].flatMap(cloud);
    return h("figure", h("figcaption", title), chart(title, data, "First axis", "Second axis"));
  });
  return h("div.figures.three", figures);
}

/** A domain's rows, if it has any, and the ellipse of two standard deviations. */
function cloud({ domain, role, centre, covariance: [[a, b], [, d]], points }, at) {
  const color = COLOURS[at % COLOURS.length];
  const first = Math.sqrt(Math.max(a, 0));
  const shared = first ? b / first : 0;
  const second = Math.sqrt(Math.max(d - shared ** 2, 0));
  const turns = Array.from({ length: 61 }, (_, step) => (step * Math.PI) / 30);
  const ellipse = {
    x: turns.map((t) => centre[0] + 2 * first * Math.cos(t)),
    y: turns.map((t) => centre[1] + 2 * (shared * Math.cos(t) + second * Math.sin(t))),
    mode: "lines",
    line: { color, dash: role === "source" ? "solid" : "dot" },
    name: plain(domain),
    hoverinfo: "skip",
  };
  const [x, y] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const marker = { color, size: 4, opacity: 0.6 };
  return [ellipse, { x, y, mode: "markers", marker, showlegend: false, hoverinfo: "skip" }];
}
