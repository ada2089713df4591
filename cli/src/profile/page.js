// Draws a profile. Every name reaches the page as a text node, and never as markup.
"use strict";
const profile = JSON.parse(document.getElementById("data").textContent);
const rows = profile.dispatches;
const LEFT = 70, RIGHT = 1075, TOP = 14, MARGIN = 44;
const COLOURS = ["#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee7733", "#009988"];

const byId = (id) => document.getElementById(id);
const colour = (row) => COLOURS[row] ?? "#999";
const round = (figure) => String(Number(figure.toPrecision(3)));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const names = (nodes) => nodes.map((node) => `${node.kind} ${node.name}`).join("\n");
const describe = ([row, site]) => `${rows[row].kernel}\n${names(rows[row].sources[site])}`;

function add(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// A shape that stands for a row of the table, and lights up with it.
function mark(svg, tag, row, attributes, tip) {
  add(add(svg, tag, { ...attributes, fill: colour(row), "data-row": row }), "title", {}, tip);
}

function linear(most) {
  const end = most || 1, unit = 10 ** Math.floor(Math.log10(end / 2));
  const step = unit * [0.5, 1, 2, 5].find((times) => end / (unit * times) <= 8);
  const ticks = Array.from({ length: Math.floor(end / step) + 1 }, (_, n) => n * step);
  return { ticks, place: (value) => value / end };
}

function logarithmic(values) {
  const powers = values.map(Math.log10);
  const low = Math.floor(Math.min(...powers) - 0.1), high = Math.max(...powers) + 0.3;
  const ticks = Array.from({ length: Math.floor(high - low) + 1 }, (_, n) => 10 ** (low + n));
  return { ticks, place: (value) => (Math.log10(value) - low) / (high - low) };
}

// Draws the axes, and returns the functions from values to positions.
function axes(svg, across, acrossName, up, upName) {
  const bottom = svg.viewBox.baseVal.height - MARGIN;
  const x = (value) => LEFT + (RIGHT - LEFT) * across.place(value);
  const y = (value) => bottom - (bottom - TOP) * up.place(value);
  for (const tick of across.ticks) {
    add(svg, "line", { class: "grid", x1: x(tick), x2: x(tick), y1: TOP, y2: bottom });
    add(svg, "text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, round(tick));
  }
  for (const tick of up.ticks) {
    add(svg, "line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, round(tick));
  }
  add(svg, "text", { x: (LEFT + RIGHT) / 2, y: bottom + 36, "text-anchor": "middle" }, acrossName);
  const transform = `translate(14 ${(TOP + bottom) / 2}) rotate(-90)`;
  add(svg, "text", { transform, "text-anchor": "middle" }, upName);
  return [x, y];
}

function drawSummary(list) {
  const figures = {
    [`median of ${profile.calls} calls`]: `${round(profile.median_ms)} ms`,
    "at the roofline": `${round(profile.roofline_ms)} ms`,
    serial: percent(profile.serial_share),
    threads: profile.threads,
    "FMA peak": `${round(profile.peak_gflops)} GFLOP/s`,
    "from memory": `${round(profile.peak_gbps)} GB/s`,
  };
  for (const [name, figure] of Object.entries(figures)) {
    const item = add(list, "div");
    add(item, "dt", {}, name);
    add(item, "dd", {}, figure);
  }
}

function drawRoofline(svg) {
  const { peak_gflops: peak, peak_gbps: bandwidth } = profile, ridge = peak / bandwidth;
  // A copy does no arithmetic, and so has no place on logarithmic axes.
  const points = [...rows.entries()].filter(([, row]) => row.flops > 0 && row.bytes > 0);
  const across = logarithmic([ridge / 2, ridge * 2, ...points.map(([, row]) => row.flops / row.bytes)]);
  const up = logarithmic([peak, bandwidth * across.ticks[0] * 1.3, ...points.map(([, row]) => row.gflops)]);
  const [x, y] = axes(svg, across, "FLOP for each byte", up, "GFLOP/s");
  const start = across.ticks[0];
  add(svg, "path", { class: "roof", d: `M${x(start)} ${y(start * bandwidth)}L${x(ridge)} ${y(peak)}H${RIGHT}` });
  for (const [n, row] of points) {
    const circle = { cx: x(row.flops / row.bytes), cy: y(row.gflops), r: Math.max(3, 30 * Math.sqrt(row.share)) };
    mark(svg, "circle", n, circle, `${round(row.ms)} ms, ${round(row.gflops)} GFLOP/s\n${describe([n, 0])}`);
  }
}

function drawTimeline(svg) {
  const up = { ticks: [0, 50, 100], place: (share) => share / 100 };
  const [x, y] = axes(svg, linear(profile.median_ms), "ms", up, "% of the roofline");
  for (const { at, start, ms } of profile.timeline) {
    const top = y(Math.min(Math.max(100 * rows[at[0]].roofline_share, 3), 100));
    const bar = { x: x(start), width: Math.max(x(start + ms) - x(start), 0.3), y: top, height: y(0) - top };
    mark(svg, "rect", at[0], bar, `${round(ms)} ms\n${describe(at)}`);
  }
}

function drawMemory(svg) {
  const sizes = new Map(), starts = new Map();
  for (const { buffer, offset, bytes } of profile.memory) {
    sizes.set(buffer, Math.max(sizes.get(buffer) ?? 0, offset + bytes));
  }
  let all = 0;
  for (const [buffer, size] of sizes) {
    starts.set(buffer, all);
    all += size;
  }
  const [unit, name] = [[1e6, "MB"], [1e3, "kB"]].find(([unit]) => all >= unit) ?? [1, "bytes"];
  const [x, y] = axes(svg, linear(profile.steps), "dispatches, in order", linear(all / unit), name);
  for (const { at, buffer, offset, bytes, first, last } of profile.memory) {
    const low = (starts.get(buffer) + offset) / unit, top = y(low + bytes / unit);
    const box = { x: x(first), width: x(last + 1) - x(first), y: top, height: Math.max(y(low) - top, 1) };
    mark(svg, "rect", at?.[0], box, `${bytes} bytes\n${at ? describe(at) : ""}`);
  }
}

function drawTable(table) {
  const line = (tag, cells, attributes) => {
    const row = add(table, "tr", attributes);
    return cells.map((text) => add(row, tag, {}, text));
  };
  line("th", ["", "ms", "share", "count", "GFLOP/s", "GB/s", "roofline", "bound", "workgroups", "dispatch"]);
  rows.forEach((row, n) => {
    const speeds = [row.gflops.toFixed(1), row.gbps.toFixed(1), percent(row.roofline_share), row.bound];
    const time = [row.ms.toFixed(3), percent(row.share), row.count];
    const cells = line("td", ["■", ...time, ...speeds, row.workgroups.join("×"), ""], { "data-row": n });
    cells[0].style.color = colour(n);
    const details = add(cells.at(-1), "details");
    add(details, "summary", {}, row.kernel);
    row.sources.forEach((nodes) => add(details, "div", {}, names(nodes)));
  });
  const rest = 1 - rows.reduce((sum, row) => sum + row.share, 0);
  line("td", ["", profile.host_ms.toFixed(3), percent(rest), "", "", "", "", "", "", "(host)"]);
}

document.addEventListener("mouseover", ({ target }) => {
  const chosen = target.closest("[data-row]")?.dataset.row;
  for (const element of document.querySelectorAll("[data-row]")) {
    element.classList.toggle("chosen", element.dataset.row === chosen);
    element.classList.toggle("faded", chosen !== undefined && element.dataset.row !== chosen);
  }
});

byId("call").textContent = profile.call;
drawSummary(byId("summary"));
drawRoofline(byId("roofline"));
drawTimeline(byId("timeline"));
drawMemory(byId("memory"));
drawTable(byId("dispatches"));
