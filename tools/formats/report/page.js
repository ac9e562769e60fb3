// Draws the page from its data. Names only ever become text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function scaled(step, units) {
  return (value) => {
    let scale = 0;
    for (; Math.abs(value) >= 999.5 && scale < units.length - 1; scale++) value /= step;
    return (scale ? value.toPrecision(3) : Math.round(value)) + units[scale];
  };
}
const time = scaled(1000, [" ns", " µs", " ms", " s"]);
const bytes = scaled(1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const count = scaled(1000, ["", "k", "M", "G", "T"]);
const percent = (share) => (100 * share).toFixed(1) + "%";
const range = (figure, unit) => `${unit(figure.low)} to ${unit(figure.high)}`;

function drawHeadline() {
  const { allocator, heap } = data;
  const cards = [
    ["Allocator share", allocator.share ? percent(allocator.share.estimate) : "not measured",
      allocator.share && `95%: ${range(allocator.share, percent)} (${allocator.method})`],
    ["Allocator time", allocator.time_ns ? time(allocator.time_ns.estimate) : "not measured",
      allocator.time_ns && `of ${time(data.thread_ns)} thread time`],
    ["Wall time", time(data.wall_ns), data.cpu_ns && `CPU ${time(data.cpu_ns)}`],
    ["Allocations", count(allocator.allocations), allocator.bytes && bytes(allocator.bytes)],
    ["Peak heap", heap.peak_bytes ? bytes(heap.peak_bytes.estimate) : "not measured",
      heap.at_exit_bytes && `${bytes(heap.at_exit_bytes.estimate)} not freed at exit`],
  ];
  for (const [label, value, note] of cards)
    byId("headline").append(make("div", {}, make("dt", {}, label), make("dd", {}, value, make("small", {}, note || ""))));
  for (const warning of data.warnings) byId("warnings").append(make("li", {}, warning));
  document.title = byId("title").textContent = `wallprof: ${data.title}`;
}

// A column is [title, key, unit]. One without a unit holds text; an estimate gets an error bar.
const figureOf = (value) => value?.estimate ?? value;

function cellOf(value, unit, largest) {
  if (value === null || value === undefined) return make("td", {}, unit ? "–" : "");
  if (!unit) return make("td", { className: "text", title: value }, value);
  if (value.estimate === undefined) return make("td", {}, unit(value));
  const width = (part) => (100 * part) / (largest || 1) + "%";
  const bar = make("b"), whisker = make("i", { hidden: value.low === value.high });
  bar.style.width = width(value.estimate);
  Object.assign(whisker.style, { left: width(value.low), width: width(value.high - value.low) });
  return make("td", { title: "95%: " + range(value, unit) }, unit(value.estimate), make("span", { className: "bar" }, bar, whisker));
}

const flatten = (rows) => rows.flatMap((row) => [row, ...flatten(row.children ?? [])]);

// Rows with `children` form a tree, and sorting orders each row's children.
function tableOf(columns, rows) {
  const body = make("tbody"), all = flatten(rows);
  const largest = columns.map(([, key]) => all.reduce((most, row) => Math.max(most, row[key]?.high ?? 0), 0));
  const fill = (siblings, depth, compare) => {
    for (const row of [...siblings].sort(compare)) {
      const line = make("tr", {}, ...columns.map(([, key, unit], i) => cellOf(row[key], unit, largest[i])));
      line.firstChild.style.paddingLeft = 0.6 + Math.min(depth, 20) + "rem";
      body.append(line);
      fill(row.children ?? [], depth + 1, compare);
    }
  };
  const heads = columns.map(([title, key, unit]) => {
    const head = make("th", { scope: "col", className: unit ? "" : "text" });
    const onclick = () => {
      const first = unit ? "descending" : "ascending", other = unit ? "ascending" : "descending";
      const order = head.getAttribute("aria-sort") === first ? other : first, sign = order === "ascending" ? 1 : -1;
      for (const each of heads) each.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", order);
      body.replaceChildren();
      fill(rows, 0, (a, b) => sign * (unit ? figureOf(a[key]) - figureOf(b[key]) : String(a[key]).localeCompare(b[key])));
    };
    head.append(make("button", { type: "button", onclick }, title));
    return head;
  });
  fill(rows, 0, () => 0);
  return make("div", { className: "scroll" }, make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body));
}

function section(id, present, content, otherwise) {
  byId(id).append(...(present ? content() : [make("p", { className: "hint" }, otherwise)]));
}

function stageTree() {
  const open = [];
  for (const node of data.nodes) {
    const depth = node.path.length;
    open[depth] = { ...node, name: node.path.at(-1) ?? "process", children: [] };
    open[depth - 1]?.children.push(open[depth]);
  }
  return [tableOf([["Stage", "name"], ["Calls", "calls", count], ["Total", "inclusive_ns", time], ["Own", "exclusive_ns", time],
    ["Own allocator time", "allocator_ns", time], ["Own allocations", "allocations", count], ["Own bytes", "bytes", bytes]], [open[0]])];
}

function chartOf(title, unit, valueOf) {
  const svg = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    return element;
  };
  const spans = data.timeline.map((point, i) => {
    const start = data.timeline[i - 1]?.end_ns ?? 0;
    return { start, end: point.end_ns, value: valueOf(point, Math.max(point.end_ns - start, 1)) };
  });
  const highest = Math.max(...spans.map((span) => span.value)), end = spans.at(-1).end;
  const label = `${title}, up to ${unit(highest)}`;
  const steps = spans.map((span) => `V${100 - (100 * span.value) / (highest || 1)}H${(1000 * span.end) / end}`);
  const chart = svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": label });
  chart.append(svg("path", { d: `M0 100${steps.join("")}V100Z` }));
  const readout = make("span", {}, `0 to ${time(end)}`);
  chart.onpointermove = (event) => {
    const span = spans.find((each) => each.end >= (event.offsetX / chart.clientWidth) * end) ?? spans.at(-1);
    readout.textContent = `${unit(span.value)} at ${time(span.end)}`;
  };
  return make("figure", {}, make("figcaption", {}, label, readout), chart);
}

function spikeOf(spike) {
  const details = make("details", {}, make("summary", {},
    `${spike.name}: ${time(spike.duration_ns)} (limit ${time(spike.limit_ns)}) ${spike.label ?? ""}`));
  details.addEventListener("toggle", () => details.append(tableOf([["Scope", "name"], ["Runs", "calls", count],
    ["Inclusive", "inclusive_ns", time], ["Exclusive", "exclusive_ns", time], ["Allocations", "allocations", count],
    ["Stalls", "stalls", count], ["Label", "label"]], [spike])), { once: true });
  return details;
}

const flame = { units: [time, time, count, bytes], rowHeight: 22, root: null, zoomed: null };

function buildFlame() {
  const { names, rows } = data.flames[byId("source").value], index = byId("value").selectedIndex;
  const top = { children: new Map(), depth: -1 };
  for (const row of rows.filter((each) => each[index] > 0)) {
    let frame = top;
    for (const id of row.slice(flame.units.length)) {
      if (!frame.children.has(id))
        frame.children.set(id, { name: names[id], value: 0, children: new Map(), depth: frame.depth + 1, parent: frame === top ? null : frame });
      frame = frame.children.get(id);
      frame.value += row[index];
    }
  }
  flame.root = top.children.values().next().value;
  zoomTo(flame.root);
}

const childrenOf = (frame) => [...frame.children.values()].sort((a, b) => b.value - a.value);
const matches = (frame) => byId("search").value !== "" && frame.name.toLowerCase().includes(byId("search").value.toLowerCase());
const matchedValue = (frame) => (matches(frame) ? frame.value : childrenOf(frame).reduce((sum, child) => sum + matchedValue(child), 0));

function frameButton(frame, left, width, above) {
  const text = `${frame.name}: ${flame.units[byId("value").selectedIndex](frame.value)} (${percent(frame.value / flame.root.value)})`;
  const describe = () => (byId("detail").textContent = text);
  const button = make("button", { type: "button", title: text, tabIndex: frame === flame.zoomed ? 0 : -1, frame,
    className: matches(frame) ? "match" : above ? "above" : "", onfocus: describe, onpointerenter: describe,
    onclick: () => zoomTo(frame, true) }, frame.name);
  const hue = frame.name === "(allocator)" ? 8 : 165 + ([...frame.name].reduce((sum, c) => sum * 31 + c.codePointAt(0), 0) % 997 || 0) % 70;
  button.style.cssText = `left:${left}%;width:${width}%;top:${frame.depth * flame.rowHeight}px;--hue:${hue}`;
  return (frame.button = button);
}

function zoomTo(target, focus) {
  const buttons = [];
  const place = (frame, left) => {
    const width = (100 * frame.value) / target.value;
    if (width < 0.15) return;
    buttons.push(frameButton(frame, left, width, false));
    for (const child of childrenOf(frame)) {
      place(child, left);
      left += (100 * child.value) / target.value;
    }
  };
  flame.zoomed = target;
  for (let frame = target?.parent; frame; frame = frame.parent) buttons.unshift(frameButton(frame, 0, 100, true));
  if (target) place(target, 0);
  byId("flame").replaceChildren(...buttons);
  byId("flame").style.height = buttons.reduce((rows, button) => Math.max(rows, button.frame.depth + 1), 0) * flame.rowHeight + "px";
  byId("detail").textContent = target ? "" : "Nothing was recorded for this choice.";
  byId("matched").value = target && byId("search").value ? `${percent(matchedValue(flame.root) / flame.root.value)} matched` : "";
  if (focus) target?.button.focus();
}

function moveInFlame(event) {
  const frame = event.target.frame, shown = (each) => each?.button?.isConnected;
  const row = [...byId("flame").children].map((button) => button.frame).filter((each) => each.depth === frame.depth);
  const moves = { ArrowUp: frame.parent, ArrowDown: childrenOf(frame).find(shown),
    ArrowLeft: row[row.indexOf(frame) - 1], ArrowRight: row[row.indexOf(frame) + 1] };
  if (event.key === "Escape") zoomTo(flame.zoomed.parent ?? flame.root, true);
  if (event.key in moves) event.preventDefault();
  moves[event.key]?.button.focus();
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("source").onchange = byId("value").onchange = buildFlame;
byId("search").oninput = () => zoomTo(flame.zoomed);
byId("reset").onclick = () => zoomTo(flame.root);
byId("flame").onkeydown = moveInFlame;
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
};

drawHeadline();
// A program without hooks has only its call stacks to show.
if (data.nodes.length === 1 && data.sites.length) {
  byId("source").value = "stacks";
  byId("value").selectedIndex = data.allocator.time_ns ? 1 : 3;
}
buildFlame();
section("stages", true, stageTree);
section("timeline", data.timeline.length > 1, () => [
  chartOf("Allocator share", percent, (point) => point.share),
  chartOf("Allocations a second", count, (point, ns) => (point.allocations * 1e9) / ns),
  chartOf("Resident memory", bytes, (point) => point.rss_bytes),
], "A timeline is recorded under wallprof run.");
section("sites", data.sites.length, () => [tableOf([["Site", "site"], ["Allocator time", "allocator_ns", time],
  ["Allocations", "allocations", count], ["Bytes", "bytes", bytes], ["At peak", "peak_bytes", bytes],
  ["Mostly from", "caller"]], data.sites)], "No call stacks were recorded.");
section("spikes", data.spikes.length, () => [make("div", { className: "scroll" }, ...data.spikes.map(spikeOf))], "No scope reached a limit.");
section("counters", data.counters.length, () => [tableOf([["Counter", "name"], ["Key", "key", String], ["Total", "total", String],
  ["Count", "count", String], ["Max", "max", String], ["Hit rate", "hit_rate", percent]], data.counters)], "There are no counters.");
