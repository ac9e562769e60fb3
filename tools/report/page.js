// Lays out the figures that data.c has worked out and formatted. Numbers only give order and size.
// Names only ever become text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const hint = (text) => make("p", { className: "hint" }, text);
const percentOf = (fraction) => `${100 * fraction}%`;

// This splits "1.2 ms ±5%" into the figure and its doubt, which is set in smaller type.
function figureOf(text) {
  const [, figure, doubt] = text.match(/^(.*?)(?: (±\d+%|\(.*\)))?$/);
  return [make("span", {}, figure), doubt && " ", doubt && make("small", {}, doubt)];
}

// The overview

// The ends of a figure's interval are shown on demand.
function withEnds(element, ends) {
  if (ends) Object.assign(element, { title: `95% interval: ${ends}` }).dataset.ends = ends;
  return element;
}

function causeOf({ cause, text, process, remedy, change, gain, setting, command }, index) {
  const item = (term, content, tag) => (content
    ? [make("dt", {}, term), make("dd", {}, tag && make("span", { className: "tag" }, tag), tag && " ", content)] : []);
  const code = (line) => line && make("code", {}, line);
  return make("dl", {}, ...item(index ? "Also" : "Likely cause", text, cause), ...item("Process", process),
    ...item(remedy ? "Change" : "Where", change, remedy), ...item("Likely gain", gain),
    ...item("Setting", code(setting)), ...item("Next", code(command)));
}

function drawOverview({ title, subtitle, death, cost, remarks, causes, cards, warnings }) {
  document.title = `wallprof: ${title}`;
  byId("title").append(title);
  byId("subtitle").append(subtitle);
  byId("verdict").append(...[death, cost, ...remarks].filter(Boolean).map((text) => make("p", {}, text)), ...causes.map(causeOf));
  for (const { label, figure, ends, note } of cards)
    byId("headline").append(make("div", {}, make("dt", {}, label),
      withEnds(make("dd", { className: figure === "not measured" ? "unknown" : "" }, ...figureOf(figure)), ends), make("dd", {}, note)));
  for (const warning of warnings) byId("warnings").append(make("li", {}, warning));
}

// Tables

const textOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
// A cell without a number of its own is a whole number in full, or is empty.
const numberOf = (cell) => (Array.isArray(cell) ? cell[1] : parseFloat(cell)) || 0;

function nameCell(row, caller) {
  const text = row.depth ? row.cells[0].trimStart() : row.cells[0];
  const [, name, tag] = text.match(/^(.*?)(?: (\[[a-z-]+\]))?$/);
  const cell = make("td", { className: "text name", title: row.whole ?? "" }, make("span", {}, name),
    tag && " ", tag && make("span", { className: "tag" }, tag), caller && make("small", {}, ` mostly from ${caller}`));
  cell.style.setProperty("--depth", Math.min(row.depth ?? 0, 20));
  return cell;
}

function cellOf(cell, column, hasBars) {
  const element = column.numeric ? make("td", {}, ...figureOf(textOf(cell))) : make("td", { className: "text" }, cell);
  if (cell) element.dataset.title = column.title;
  if (Array.isArray(cell)) withEnds(element, cell[2]);
  if (hasBars && Array.isArray(cell) && /^[\d.]+%$/.test(cell[0])) {
    element.className = "share";
    element.style.setProperty("--share", Math.min(cell[1], 1));
  }
  return element;
}

// Rows with a depth form a tree, in which sorting orders each row's children.
function sortedRows(rows, compare) {
  const open = [{ children: [] }];
  for (const row of rows) {
    const depth = row.depth ?? 0;
    open[depth].children.push((open[depth + 1] = { row, children: [] }));
  }
  const flatten = ({ children }) => children.sort((a, b) => compare(a.row, b.row)).flatMap((child) => [child.row, ...flatten(child)]);
  return flatten(open[0]);
}

// Call sites come with the order and the callers that `wallprof sites` has for each column.
function orderedRows({ columns, rows, orders }, index, ascends) {
  const { title, numeric } = columns[index], order = orders?.[title];
  const ascending = (a, b) => (numeric ? numberOf(a) - numberOf(b) : a.localeCompare(b));
  if (!order) return sortedRows(rows, (a, b) => (ascends ? 1 : -1) * ascending(a.cells[index], b.cells[index]));
  const ranked = order.map(([row, caller]) => ({ ...rows[row], caller }));
  return ascends ? ranked.reverse() : ranked;
}

function sortingHead(column, onSort) {
  const [first, second] = column.numeric ? ["descending", "ascending"] : ["ascending", "descending"];
  const onclick = ({ target }) => {
    const head = target.parentElement, order = head.getAttribute("aria-sort") === first ? second : first;
    for (const each of head.parentElement.children) each.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", order);
    onSort(order === "ascending");
  };
  return make("button", { type: "button", onclick }, column.title);
}

const ROOMY_COLUMNS = 8;

// All rows are sorted, and then the first `limit` are shown.
function tableOf(source, { limit = 25, wide = false, sorts = true } = {}) {
  const { columns: all, rows, notes } = source;
  const hasCallers = all.at(-1).title === "mostly from", columns = hasCallers ? all.slice(0, -1) : all;
  const body = make("tbody"), more = make("button", { type: "button", className: "more" });
  let ordered = rows;
  const fill = () => {
    body.replaceChildren();
    for (const row of ordered.slice(0, limit))
      body.append(make("tr", {}, nameCell(row, row.caller ?? (hasCallers && row.cells.at(-1))),
        ...columns.slice(1).map((column, i) => cellOf(row.cells[i + 1], column, wide))));
    more.hidden = limit >= rows.length;
    more.textContent = `Show more (${limit} of ${rows.length} rows)`;
  };
  const sortBy = (index) => (ascends) => {
    ordered = orderedRows(source, index, ascends);
    fill();
  };
  more.onclick = () => {
    limit *= 4;
    fill();
  };
  const heads = columns.map((column, i) => make("th", { scope: "col", className: column.numeric ? "" : i ? "text" : "text name" },
    sorts ? sortingHead(column, sortBy(i)) : column.title));
  const table = make("table", { className: wide ? "wide" : "" }, make("thead", {}, make("tr", {}, ...heads)), body);
  table.classList.toggle("crowded", wide && columns.length > ROOMY_COLUMNS);
  fill();
  return [make("div", { className: "scroll" }, table), more, ...notes.map(hint)];
}

function splitOf(memory) {
  const parts = memory.columns.slice(2).map((column) => column.title);
  const measured = memory.rows.map((row) => row.cells).filter((cells) => Array.isArray(cells[1]));
  const largest = Math.max(...measured.map((cells) => numberOf(cells[1])));
  const bars = measured.map(([moment, , ...cells]) => make("div", { className: "split", ariaHidden: "true" }, make("small", {}, moment),
    make("div", {}, ...cells.map((cell, i) => make("i", { className: parts[i], style: `width:${percentOf(numberOf(cell) / largest)}` })))));
  const [table] = tableOf(memory, { sorts: false });
  [...table.querySelectorAll("th")].slice(2).forEach((head, i) => head.classList.add("swatch", parts[i]));
  return [...bars, table, hint("Live is the resident part of blocks in use. Held is what the allocator keeps besides. " +
    "Mapped is what the program mapped itself.")];
}

function spikeOf(spike) {
  const details = make("details", {}, make("summary", {}, spike.title));
  const open = () => spike.rows.length && details.append(...tableOf(spike, { limit: Infinity, sorts: false }));
  details.addEventListener("toggle", open, { once: true });
  return details;
}

// Charts

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

// A value holds from the moment before it to its own. One that was not measured leaves a gap.
function stepsOf(values, moments, colour) {
  let line = "", area = "";
  values.forEach((value, i) => {
    if (!value) return;
    const left = moments[i - 1]?.[0] ?? 0, right = moments[i][0], top = 1 - value[0];
    line += `${values[i - 1] ? "L" : "M"}${left} ${top}H${right}`;
    area += `M${left} 1V${top}H${right}V1Z`;
  });
  return [shape("path", { class: `area ${colour}`, d: area }), shape("path", { class: `line ${colour}`, d: line })];
}

const COLOURS = ["live", "mapped", "held", "files", "pink", "olive", "red", "rss"];

// RSS is grey, as the whole that the other lines are parts of.
function chartOf({ x, y, moments, series }, missing = "not measured") {
  const parts = series.filter(({ name }) => !name.startsWith("RSS"));
  const colourOf = (each) => COLOURS.at(parts.indexOf(each));
  const cursor = shape("path", { class: "cursor" }), caption = make("figcaption", { ariaLive: "polite" });
  const picture = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true },
    shape("path", { d: y.slice(1).map(([place]) => `M0 ${1 - place}H1`).join("") }),
    ...series.flatMap((each) => stepsOf(each.values, moments, colourOf(each))), cursor);
  const plot = make("div", { className: "plot", tabIndex: 0, role: "img", ariaLabel: "Chart. Arrow keys move through time." }, picture,
    ...x.map(([place, text]) => make("small", { className: "x", style: `left:${percentOf(place)}` }, text)),
    ...y.map(([place, text]) => make("small", { className: "y", style: `bottom:${percentOf(place)}` }, text)));
  let step;
  const pointAt = (index) => {
    step = index;
    const reading = (each) => (step < 0 ? `up to ${each.most}` : each.values[step]?.[1] ?? missing);
    caption.replaceChildren(...series.map((each) => make("span", { className: `swatch ${colourOf(each)}` }, `${each.name}: ${reading(each)}`)),
      step < 0 ? "" : `at ${moments[step][1]}`);
    cursor.setAttribute("d", step < 0 ? "" : `M${moments[step][0]} 0V1`);
  };
  plot.onpointermove = (event) => {
    const box = picture.getBoundingClientRect();
    pointAt(moments.findIndex(([place]) => place >= (event.clientX - box.left) / box.width));
  };
  plot.onkeydown = (event) => {
    const index = { ArrowLeft: step - 1, ArrowRight: step + 1, Home: 0, End: moments.length - 1 }[event.key];
    if (!moments[index] || event.altKey) return;
    event.preventDefault();
    pointAt(index);
  };
  plot.onpointerleave = plot.onblur = () => pointAt(-1);
  pointAt(-1);
  return [make("figure", {}, caption, plot)];
}

function ownersOf(processes) {
  const shown = make("div", { className: "pair" }), options = processes.map(({ title }) => make("option", {}, title));
  const choice = make("select", { ariaLabel: "Process", hidden: processes.length < 2 }, ...options);
  choice.onchange = () => {
    const owners = processes[choice.selectedIndex];
    shown.replaceChildren(...(owners.chart ? chartOf(owners.chart) : []), make("div", {},
      ...(owners.rows.length ? tableOf(owners, { limit: 5 }) : [hint("Its owners were not measured, or are too small to list.")])));
  };
  choice.onchange();
  return [choice, shown, hint("Brief peaks, and any time between windows, are smoothed over. Owners are estimated from samples, and may lag. " +
    "The rest of RSS is held by the allocator, is static data, or was there before wallprof.")];
}

// The flame graph. The address says which graph is shown and how it is zoomed, so Back works.

const ROW_HEIGHT = 22, NARROWEST_FRAME = 0.001;
const { graphs, names, ofCause } = data.flames, choices = byId("choices");
const flame = { of: null, by: null, frames: [], zoomed: null, visited: new Set(), shown: [], matches: new Set() };

function framesOf(graph) {
  const open = [];
  return graph.map(([depth, name, width, figure, share, look, ends], index) => {
    const parent = open[depth - 1], before = parent?.children.at(-1);
    const left = before ? before.left + before.width : parent?.left ?? 0;
    open[depth] = { index, depth, name: names[name], left, width, figure, share, look, ends, parent, children: [] };
    parent?.children.push(open[depth]);
    return open[depth];
  });
}

// The first graph is that of the likely cause, or else of the stages if the program has any.
function firstGraph() {
  const hasStages = data.stages.rows.some((row) => row.depth);
  const wanted = [["stacks", ofCause], ...(hasStages ? [["stages", "time"]] : []), ["stacks", "cost"], ["stacks", "allocator"], ["stacks", "bytes"]];
  return wanted.find(([of, by]) => graphs[of][by]?.length) ?? ["stages", "time"];
}

function readAddress() {
  let [of, by, zoom] = location.hash.slice(1).split("/");
  if (!Object.hasOwn(graphs, of) || !Object.hasOwn(graphs[of], by)) [of, by, zoom] = firstGraph();
  const isNew = of !== flame.of || by !== flame.by;
  if (isNew) Object.assign(flame, { of, by, frames: framesOf(graphs[of][by] ?? []) });
  const zoomed = flame.frames[Number(zoom)] ?? flame.frames[0];
  if (!isNew && zoomed === flame.zoomed) return;
  // These are the zooms on the way in, which Escape goes back through.
  const visited = new Set([zoomed]);
  for (let frame = zoomed; frame; frame = frame.parent) if (flame.visited.has(frame)) visited.add(frame);
  Object.assign(flame, { zoomed, visited });
  byId("sampled").hidden = of !== "stacks";
  for (const input of choices.elements.of) Object.assign(input, { checked: input.value === of, disabled: !Object.keys(graphs[input.value]).length });
  for (const input of choices.elements.by) Object.assign(input, { checked: input.value === by, disabled: !graphs[of][input.value] });
  drawFlame();
}

function show(of, by, frame) {
  location.hash = [of, by, ...(frame?.index ? [frame.index] : [])].join("/");
  readAddress();
}

const zoomTo = (frame) => show(flame.of, flame.by, frame);
const matches = (frame) => flame.matches.has(frame);
const matchedWidth = (frame) => (matches(frame) ? frame.width : frame.children.reduce((sum, child) => sum + matchedWidth(child), 0));
const describe = (frame) => `${frame.name}: ${frame.figure} (${frame.share} of the graph)`;
const statusOf = (frame) => describe(frame) + (frame.ends ? `, with a 95% interval of ${frame.ends}` : "");

// A name that was copied from a table may be shortened, and may go on with a line, a tag or a caller.
function framesMatching(search) {
  const text = search.trim().toLowerCase(), name = text.replace(/( \(.*| \[[a-z-]+\].*|\smostly from .*)$/s, "");
  const words = name.match(/[\p{L}\p{N}_]+/gu) ?? [name];
  const hasWords = (each) => words.reduce((from, word) => (each.includes(word, from) ? each.indexOf(word, from) + word.length : Infinity), 0) < Infinity;
  const tests = [(each) => each.includes(text), (each) => each === name, (each) => each.includes(name), hasWords];
  for (const test of name ? tests : []) {
    const found = flame.frames.filter((frame) => test(frame.name.toLowerCase()));
    if (found.length) return found;
  }
  return [];
}

// Frames of time are warm and frames of memory are cool, in a shade that follows the name.
function hueOf(name) {
  const shade = [...name].reduce((sum, character) => (sum * 31 + character.codePointAt(0)) % 997, 0) % 32;
  if (name === "(allocator)") return 335;
  return (["time", "cost", "allocator", "first-touch"].includes(flame.by) ? 6 : 185) + shade;
}

function frameButton(frame, left, width) {
  const explain = () => (byId("detail").textContent = statusOf(frame));
  const button = make("button", { type: "button", title: describe(frame), ariaLabel: describe(frame), tabIndex: -1, frame,
    className: frame.look, onpointerenter: explain, onclick: () => zoomTo(frame) }, frame.name);
  // The graph is one stop for Tab, which returns to the frame that was left.
  button.onfocus = () => {
    for (const each of flame.shown) each.button.tabIndex = each === frame ? 0 : -1;
    explain();
  };
  button.classList.toggle("above", frame.depth < flame.zoomed.depth);
  button.classList.toggle("match", matches(frame));
  button.style.cssText = `left:${percentOf(left)};width:${percentOf(width)};top:${frame.depth * ROW_HEIGHT}px;--hue:${hueOf(frame.name)}`;
  flame.shown.push(frame);
  return (frame.button = button);
}

function drawFlame() {
  const { zoomed } = flame, focused = document.activeElement.frame, buttons = document.createDocumentFragment();
  const place = (frame) => {
    if (frame.width / zoomed.width < NARROWEST_FRAME) return;
    buttons.append(frameButton(frame, (frame.left - zoomed.left) / zoomed.width, frame.width / zoomed.width));
    frame.children.forEach(place);
  };
  flame.shown = [];
  flame.matches = new Set(framesMatching(byId("search").value));
  for (let frame = zoomed?.parent; frame; frame = frame.parent) buttons.prepend(frameButton(frame, 0, 1));
  if (zoomed) place(zoomed);
  byId("flame").replaceChildren(buttons);
  byId("flame").style.height = `${flame.shown.reduce((rows, frame) => Math.max(rows, frame.depth + 1), 0) * ROW_HEIGHT}px`;
  byId("detail").textContent = zoomed ? statusOf(zoomed) : "No sample had any of this.";
  byId("matched").value = zoomed && byId("search").value ? `${(100 * matchedWidth(flame.frames[0])).toFixed(1)}% of the graph matches` : "";
  if (zoomed) zoomed.button.tabIndex = 0;
  if (focused) (flame.shown.includes(focused) ? focused : zoomed)?.button.focus();
}

function moveInFlame(event) {
  const { frame } = event.target, row = flame.shown.filter((each) => each.depth === frame.depth);
  const moves = { ArrowUp: frame.parent, ArrowDown: frame.children.find((child) => flame.shown.includes(child)),
    ArrowLeft: row[row.indexOf(frame) - 1], ArrowRight: row[row.indexOf(frame) + 1], Home: row[0], End: row.at(-1) };
  if (!(event.key in moves) || event.altKey) return;
  event.preventDefault();
  moves[event.key]?.button.focus();
}

function undoZoom() {
  let wider = flame.zoomed?.parent;
  while (wider?.parent && !flame.visited.has(wider)) wider = wider.parent;
  if (wider) zoomTo(wider);
}

function goToMatch(event) {
  if (event.key !== "Enter") return;
  event.preventDefault();
  const [widest] = flame.frames.filter(matches).sort((a, b) => b.width - a.width);
  if (widest && !flame.shown.includes(widest)) zoomTo(widest);
  widest?.button.focus();
}

function chooseGraph({ target }) {
  if (target.type !== "radio") return;
  const of = choices.elements.of.value, by = choices.elements.by.value;
  show(of, graphs[of][by] ? by : Object.keys(graphs[of])[0]);
}

// The page

// A section with nothing to show gives the reason if there is one, and otherwise goes away.
function section(id, present, content, otherwise) {
  if (present) byId(id).append(...content());
  else if (otherwise) byId(id).append(hint(otherwise));
  else byId(id).remove();
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
choices.onchange = chooseGraph;
byId("search").oninput = drawFlame;
byId("search").onkeydown = goToMatch;
byId("reset-zoom").onclick = () => zoomTo(flame.frames[0]);
byId("flame").onkeydown = moveInFlame;
window.onhashchange = readAddress;
byId("intervals").onclick = () => (byId("intervals").ariaPressed = document.body.classList.toggle("intervals"));
document.onkeydown = (event) => {
  if (event.target.matches("#search, select") || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") undoZoom();
  if (event.key.toLowerCase() === "i") byId("intervals").click();
  if (event.key !== "/") return;
  event.preventDefault();
  byId("search").select();
  byId("search").focus();
};

drawOverview(data.overview);
readAddress();
section("memory", data.memory.rows.length, () => splitOf(data.memory), "Not measured in these logs.");
section("owners", data.owners.length, () => ownersOf(data.owners));
section("family", data.charts.family, () => [...chartOf(data.charts.family, "not running"),
  hint("RSS without files, of the largest processes and those that grow. Pages that they share count in each.")]);
section("processes", data.processes.rows.length, () => tableOf(data.processes, { limit: 8 }));
section("heap", data.charts.heap, () => [...chartOf(data.charts.heap),
  hint("This is of the one process or window that allocated most. The live heap is estimated from samples, and counts pages that were never touched.")]);
for (const id of ["share", "rate"]) section(id, data.charts[id], () => chartOf(data.charts[id]));
section("sites", data.sites.rows.length, () => tableOf(data.sites, { limit: 15, wide: true }), "No call stacks were recorded.");
section("stages", true, () => [...tableOf(data.stages, { limit: 100, wide: true }),
  hint("Every column but own, other threads and calls includes the stages below.")]);
for (const id of ["names", "durations", "counters", "stalls"])
  section(id, data[id].rows.length, () => tableOf(data[id], { limit: id === "stalls" ? 5 : 15 }));
section("spikes", data.spikes.length, () => data.spikes.map(spikeOf));
