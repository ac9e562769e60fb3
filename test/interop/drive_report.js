// Uses the report in headless Chromium, over the DevTools pipe, and compares it with the command
// line. The pages and the commands' output are in the working directory; see consumers.sh.
"use strict";
const assert = require("assert"), fs = require("fs"), { spawn } = require("child_process");

const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", `--user-data-dir=${process.cwd()}/browser`, "--remote-debugging-pipe",
  "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-features=BackForwardCache", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
const browser = spawn("chromium", flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
const waiting = new Map(), events = [];
let unread = "", lastId = 0, sessionId;

browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (unread + text).split("\0");
  unread = messages.pop();
  for (const message of messages.map((each) => JSON.parse(each)))
    message.id ? waiting.get(message.id)(message.result) : events.push(message);
});

const send = (method, params) => new Promise((resolve) => {
  waiting.set(++lastId, resolve);
  browser.stdio[3].write(JSON.stringify({ id: lastId, method, params, sessionId }) + "\0");
});

// Runs a function in the page. It gives nothing while one page gives way to the next.
async function inPage(action, ...values) {
  const reply = await send("Runtime.evaluate", { expression: `(${action})(...${JSON.stringify(values)})`, returnByValue: true });
  assert.ifError(reply?.exceptionDetails?.exception.description);
  return reply?.result.value;
}

async function until(condition, ...values) {
  for (const start = Date.now(); !(await inPage(condition, ...values)); )
    assert(Date.now() - start < 20000, `never true: ${condition} ${values}`);
}

const texts = (selector) => inPage((all) => [...document.querySelectorAll(all)].map((each) => each.textContent), selector);
const text = async (selector) => (await texts(selector))[0];
const focused = () => inPage(() => document.activeElement.textContent);
const focus = (selector) => inPage((one) => document.querySelector(one).focus(), selector);
const resize = (width, height = 900) => send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });

async function open(name) {
  await send("Page.navigate", { url: `file://${process.cwd()}/${name}` });
  await until((end) => document.readyState === "complete" && location.href.endsWith(end), name);
}

async function click(selector, label) {
  const place = await inPage((all, wanted) => {
    const element = [...document.querySelectorAll(all)].find((each) => !wanted || each.textContent === wanted);
    element.scrollIntoView({ block: "center" });
    const box = element.getBoundingClientRect();
    return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  }, selector, label);
  for (const type of ["mousePressed", "mouseReleased"]) await send("Input.dispatchMouseEvent", { type, ...place, button: "left", clickCount: 1 });
}

async function press(...keys) {
  const codes = { Tab: 9, Enter: 13, ArrowLeft: 37, ArrowRight: 39, ArrowDown: 40 };
  for (const key of keys) {
    const typed = key === "Enter" ? "\r" : key.length === 1 ? key : "";
    await send("Input.dispatchKeyEvent", { type: "keyDown", key, text: typed, windowsVirtualKeyCode: codes[key] });
    await send("Input.dispatchKeyEvent", { type: "keyUp", key });
  }
}

async function screenshot(name) {
  if (!process.env.SCREENSHOTS) return;
  const [width, height] = await inPage(() => [innerWidth, document.body.scrollHeight]);
  await resize(width, height);
  const { data } = await send("Page.captureScreenshot");
  await resize(width);
  fs.writeFileSync(`${process.env.SCREENSHOTS}/${name}.png`, data, "base64");
}

// What the command line printed

const printed = (name) => fs.readFileSync(`${name}.txt`, "utf8");
const summary = printed("summary");

// Returns the lines of the table with this first title, the titles first.
const linesOf = (output, title) => `\n${output}`.split("\n\n").find((block) => block.startsWith(`${title}  `)).trimEnd().split("\n")
  .filter((line) => !line.startsWith("Percentages are of work"));
const cellsOf = (line) => line.trim().split(/ {2,}/);
const printedTable = (output, title) => linesOf(output, title).map(cellsOf);

// A figure ends where its title does.
function printedFigure(output, title, name, column) {
  const lines = linesOf(output, title), end = `${lines[0]}  `.indexOf(`  ${column}  `) + 2 + column.length;
  return lines.find((line) => cellsOf(line)[0].startsWith(name)).slice(0, end).split(/ {2,}/).at(-1);
}

// What the page shows. Empty cells are left out, as they are from the lines above.
const shownTable = (id) => inPage((section) => [...document.querySelectorAll(`#${section} tr`)].map((row) => {
  const [[name, caller], ...figures] = [...row.cells].map((cell) => cell.textContent.split(" mostly from "));
  return [name.trim(), ...figures.flat(), caller].filter(Boolean);
}), id);

async function showAll(id) {
  while (await inPage((section) => !document.querySelector(`#${section} .more`).hidden, id)) await click(`#${id} .more`);
}

async function frameFigure(name) {
  const titles = await inPage(() => [...document.querySelectorAll("#flame button")].map((button) => button.title));
  return titles.find((title) => title.startsWith(`${name}: `)).slice(name.length + 2).replace(/ \([\d.]+% of the graph\)$/, "");
}

const checks = {
  async "the verdict and the headline are the summary's"() {
    assert.equal(await text("#verdict p"), `The allocator cost ${summary.match(/^allocator +(.*)/m)[1]}.`);
    const verdict = await text("#verdict"), advice = [...summary.matchAll(/^advice: (.*)\n(.*)\n +(.*)/gm)];
    assert(advice.some(([, cause]) => cause === "growth"));
    for (const sentence of advice.flatMap((match) => match.slice(1)).flatMap((line) => line.split(". ")))
      assert(verdict.includes(sentence), sentence);
    assert((await texts("#verdict .tag")).includes("bound"));
    const cards = await texts("#headline dd");
    assert.equal(cards[0], printedFigure(summary, "stage tree", "process", "allocator"));
    for (const line of [`first touch  ${cards[2]}, in ${cards[3]}`, `${cards[4]} allocations ${cards[5]}`, `peak ${cards[6]}, ${cards[7]}`])
      assert(summary.includes(line), line);
    assert.match(await text("h1"), /<img src=exe> and \d+ more processes/);
  },

  async "the tables are the summary's"() {
    const titles = { memory: summary.match(/^RSS of pid \d+/m)[0], processes: "processes", stages: "stage tree", names: "name", durations: "duration of", counters: "counter" };
    for (const id of ["names", "counters"]) await showAll(id);
    for (const id in titles) assert.deepEqual(await shownTable(id), printedTable(summary, titles[id]));
    const rows = await shownTable("stages");
    assert.equal(rows.at(-1)[0], "(wallprof's own cost)");
    // The stage makes no call itself, and each of its 64 requests makes 20,001.
    assert(rows.find(([name]) => name === "serve").includes("1.28M"));
  },

  async "sites sort as on the command line, also those that are not shown"() {
    const orders = { "of work": "cost", allocator: "time", "first touch": "first-touch", allocations: "calls", bytes: "bytes",
      "short-lived": "short-lived", resident: "resident", "at peak": "peak", "not freed at exit": "at-exit",
      "resident growth": "growth", pinned: "pinned" };
    for (const page of ["report", "killed", "pinned"]) {
      await open(`${page}.html`);
      const wanted = (order) => printedTable(printed(`${page}-${order}`), "call site").slice(1);
      await click("#sites th button", "bytes");
      assert.deepEqual((await shownTable("sites")).slice(1), wanted("bytes").slice(0, 15));
      await showAll("sites");
      for (const title of (await texts("#sites th button")).filter((each) => each in orders)) {
        await click("#sites th button", title);
        assert.deepEqual((await shownTable("sites")).slice(1), wanted(orders[title]), `${page} by ${title}`);
      }
    }
  },

  async "other tables keep the summary's rows, in the order of their figures"() {
    const scales = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, k: 1e3, M: 1e6, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
    const valueOf = (figure) => (parseFloat(figure) || 0) * (scales[figure.match(/^\+?[\d.]+ ?([a-zµ]+)/i)?.[1]] ?? 1);
    const titles = { processes: "processes", stages: "stage tree", names: "name", durations: "duration of", counters: "counter", stalls: "slowest calls" };
    for (const [id, title] of Object.entries(titles)) {
      const siblings = id === "stages" ? `tr:has([style*="--depth: 1;"])` : "tr";
      await showAll(id);
      for (const column of await texts(`#${id} th:not(.text) button`)) {
        await click(`#${id} th button`, column);
        assert.deepEqual((await shownTable(id)).sort(), printedTable(summary, title).sort());
        // These figures show an upper end, or none.
        const figures = (await texts(`#${id} ${siblings} td[data-title="${column}"]`)).filter((each) => !/^[<-]/.test(each)).map(valueOf);
        assert.deepEqual(figures, [...figures].sort((a, b) => b - a), `${id} by ${column}`);
      }
    }
  },

  async "a killed process comes first, with its owners over time"() {
    await open("killed.html");
    assert.match(await text("#verdict p"), /^page \(pid \d+\) was killed/);
    const most = async (id) => (await texts(`#${id} figcaption span`)).map((each) => parseFloat(each.match(/up to (.*)/)[1]));
    const [rss, blocks, mappings] = await most("owners");
    assert(Math.abs(rss - 80) < 8 && Math.abs(blocks - 64) < 8 && Math.abs(mappings - 16) < 4, `${[rss, blocks, mappings]}`);
    assert.deepEqual((await shownTable("owners")).slice(1, 3).map(([name]) => name.split(" ")[0]), ["leak", "map_pages"]);
    assert.deepEqual((await texts("#family figcaption span")).slice(0, 2).map((each) => each.split(" ")[0]), ["memory", "page"]);
    await focus("#owners select");
    await press("ArrowDown");
    assert((await most("owners"))[0] > 90);
    assert.deepEqual((await texts("#flame button")).filter((name) => /^(leak|map_pages|temporary)/.test(name)), ["leak", "map_pages"]);
    await click("#choices label", "resident");
    assert((await texts("#flame button")).includes("map_pages"));
    await click("#choices label", "bytes");
    assert(!(await texts("#flame button")).includes("map_pages"));
  },

  async "the graph opens on what pins memory"() {
    await open("pinned.html");
    assert.equal(await text("label:has([name=by]:checked)"), "pinned");
    assert(await inPage(() => [...document.querySelectorAll("#flame button")].some(({ frame }) => frame.name === "pin" && frame.width > 0.9)));
  },

  async "Escape undoes one zoom, and search finds a name from the table"() {
    await open("killed.html");
    await click("#choices label", "bytes");
    const address = () => inPage(() => location.hash), before = [];
    for (const name of ["main", "leak_addresses"]) {
      before.unshift(await address());
      await click("#flame button", name);
    }
    for (const wanted of before) {
      await press("Escape");
      assert.equal(await address(), wanted);
    }
    for (const copied of [(await texts("#sites td.name")).find((name) => name.startsWith("leak_addresses")), "…::leak_ad…sses (…:3)"]) {
      await press("/");
      await send("Input.insertText", { text: copied });
      assert.deepEqual(await texts("#flame .match"), ["leak_addresses"]);
      await press("Tab");
    }
  },

  async "the status line keeps off the controls, and a key shows intervals"() {
    await inPage(() => document.getElementById("choices").scrollIntoView({ block: "end" }));
    assert(await inPage(() => document.querySelector(".status").getBoundingClientRect().top >= document.getElementById("choices").getBoundingClientRect().bottom));
    const ends = () => inPage(() => getComputedStyle(document.querySelector("#sites [data-ends]"), "::after").content);
    assert.equal(await ends(), "none");
    await press("i");
    assert.match(await ends(), /\d.* to \d/);
  },

  async "sorting keeps the stage tree a tree"() {
    await focus("#stages th button");
    await press("Enter");
    const names = (await shownTable("stages")).map(([name]) => name), at = names.indexOf("serve");
    assert.deepEqual(names.slice(at, at + 4), ["serve", "request", "database [blocked]", "parse"]);
  },

  async "flame graphs have the figures of summary and sites"() {
    await click("#choices label", "call stacks");
    const columns = { "in calls": "allocator", "first touch": "first touch", allocations: "allocations", bytes: "bytes",
      "live at peak": "at peak", "live at exit": "not freed at exit", growth: "growth" };
    for (const choice in columns) {
      const name = ["in calls", "allocations"].includes(choice) ? "churn" : "leak";
      await click("#choices label", choice);
      assert.equal(await frameFigure(name), printedFigure(printed("top-down"), "caller, then callees", name, columns[choice]));
    }
    await click("#choices label", "stages");
    for (const [choice, column] of [["all time", "total"], ...Object.entries(columns).slice(0, 4)]) {
      await click("#choices label", choice);
      assert.equal(await frameFigure("serve"), printedFigure(summary, "stage tree", "serve", column));
    }
  },

  async "waiting is marked, also in spikes"() {
    await open("report.html#stages/time");
    await until(() => document.querySelector("#flame .waits") !== null);
    assert.deepEqual(await texts("#flame .waits"), ["database [blocked]", "idle"]);
    await click("#spikes summary");
    await until(() => document.querySelector("#spikes td") !== null);
    const [title, details, ...lines] = printed("spikes").split("\n\n")[0].split("\n");
    assert.equal(await text("#spikes summary"), `${title}, ${details}`);
    assert.deepEqual(await shownTable("spikes"), lines.map(cellsOf));
    assert((await texts("#spikes .name")).some((name) => name.trim() === "database [blocked]"));
  },

  async "the charts are of the busy process, and have axes"() {
    const most = (label) => summary.match(new RegExp(`^${label} +[▁-█]+  (up to [^/\n]*)`, "m"))?.[1];
    // In so short a run it may be that no tick falls in a call, and then neither has that chart.
    const inCalls = most("allocator") ? [`in calls: ${most("allocator")}`] : [];
    assert.deepEqual(await texts(":is(#heap, #share, #rate) figcaption span"), [`RSS: ${most("RSS")}`, `live heap: ${most("live heap")}`,
      ...inCalls, `allocations a second: ${most("allocations")}`]);
    // The program ends with 224 MiB of blocks, and the shell that waits for it has next to none.
    assert.deepEqual(await texts("#heap .y"), ["0", "64.0 MiB", "128 MiB", "192 MiB", "256 MiB"]);
    assert.match((await texts("#heap .x")).join(), /^0(,[\d.]+ m?s){2,}$/);
    await focus("#heap .plot");
    await press("End");
    assert.match(await text("#heap figcaption"), /^RSS: 1\d\d MiBlive heap: 2\d\d MiBat [\d.]+ m?s$/);
  },

  async "Back restores the graph with its own units"() {
    const isShown = (by, start) => document.querySelector("[name=by]:checked")?.value === by &&
      new RegExp(start).test(document.getElementById("detail").textContent);
    await click("#choices label", "stages");
    await click("#choices label", "all time");
    await click("#choices label", "bytes");
    await click("#flame button", "serve");
    await open("stored.html");
    for (const [by, start] of [["bytes", "^serve: \\d+ MiB"], ["bytes", "^process: \\d+ MiB"], ["time", "^process: [\\d.]+ m?s"]]) {
      await send("Input.dispatchMouseEvent", { type: "mouseMoved", x: 0, y: 0 });
      await inPage(() => history.back());
      await until(isShown, by, start);
    }
  },

  async "the flame graph works by keyboard"() {
    const width = () => inPage(() => document.activeElement.style.width);
    await open("report.html#stages/time");
    await until(() => document.querySelector("#flame .waits") !== null);
    await focus("[name=by]:checked");
    await press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight");
    assert.equal(await text("label:has([name=by]:checked)"), "bytes");
    await press("Tab", "Tab", "Tab", "ArrowDown", "ArrowRight");
    assert.equal(await focused(), "<img src=load>");
    assert.match(await text("#detail"), /^<img src=load>: 160 MiB/);
    assert.deepEqual(await texts("#flame [tabindex='0']"), ["<img src=load>"]);
    await press("Enter");
    assert.deepEqual([await focused(), await width()], ["<img src=load>", "100%"]);
    await press("Escape");
    assert.equal(await focused(), "<img src=load>");
    assert.notEqual(await width(), "100%");
    await press("Enter", "/", ..."PARSE", "Enter");
    assert.deepEqual([await focused(), await texts("#flame .match")], ["parse", ["parse"]]);
    assert.match(await text("#matched"), /^35\.\d% of the graph/); // 122 MiB of 346
    await press("Tab");
    assert.equal(await focused(), "call site");
  },

  async "nothing overflows a window of 800 pixels"() {
    await resize(800);
    await screenshot("narrow");
    assert.deepEqual(await inPage(() => [document.documentElement, ...document.querySelectorAll(".scroll, td, th")]
      .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent.slice(0, 40))), []);
    const crowded = () => [...document.querySelectorAll(".wide td + td > span")].filter((span) => {
      const left = span.parentElement.previousElementSibling.lastElementChild?.getBoundingClientRect(), box = span.getBoundingClientRect();
      return box.width && left?.width && left.bottom > box.top && box.left - left.right < 10;
    }).map((span) => span.textContent);
    assert.deepEqual(await inPage(crowded), []);
    await open("killed.html");
    await screenshot("narrow-killed");
  },

  async "text has a contrast of 4.5 to 1 in both themes"() {
    // This is the formula of WCAG 2. Each colour of a frame's hatching counts as a background.
    const lowContrast = () => {
      const coloursIn = (css) => (css.match(/rgba?\(.*?\)/g) ?? []).map((each) => each.match(/[\d.]+/g).map(Number)).filter((each) => each[3] !== 0);
      const linear = (part) => (part <= 10 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4);
      const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
      const behind = (element) => {
        const style = getComputedStyle(element), colours = coloursIn(style.backgroundColor + (element.frame ? style.backgroundImage : ""));
        return colours.length ? colours : behind(element.parentElement);
      };
      const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
      return [...document.body.querySelectorAll("*")].filter((each) => hasText(each) && each.checkVisibility()).filter((element) => {
        const style = getComputedStyle(element), ink = luminance(coloursIn(style.color)[0]);
        return style.opacity < 1 || behind(element).map(luminance).some((paper) => Math.max(ink / paper, paper / ink) < 4.5);
      }).map((element) => element.textContent);
    };
    const backgrounds = new Set();
    for (const theme of ["light", "dark"]) {
      await screenshot(theme);
      await press("/", ..."request");
      for (const choices of [["stages", "all time"], ["call stacks", "first touch"], ["bytes"]]) {
        for (const choice of choices) await click("#choices label", choice);
        assert.deepEqual(await inPage(lowContrast), []);
        await click("#flame button", "serve");
        assert.deepEqual(await inPage(lowContrast), []);
      }
      backgrounds.add(await inPage(() => getComputedStyle(document.body).backgroundColor));
      await click("#reset-zoom");
      await click("#theme");
    }
    assert.equal(backgrounds.size, 2);
  },

  async "names that hold markup stay text"() {
    await open("report.html#stacks/bytes");
    await until(() => document.querySelector("[value=bytes]").checked);
    assert((await texts("#stages .name")).includes("</script><img src=x onerror=alert(1)>"));
    assert((await texts("#flame button")).includes("<img src=load>"));
    for (const id of ["verdict", "sites"]) assert((await text(`#${id}`)).includes("leak (<img src=x onerror=alert(2)>.c:3)"));
    assert.equal(await inPage(() => document.images.length), 0);
  },

  async "old logs show what they have, and no zeros for the rest"() {
    await open("stored.html");
    assert.equal((await texts("#headline dd"))[2], "not measured");
    assert.equal(await inPage(() => document.querySelector("[value=growth]").disabled), true);
    assert((await texts("#counters td")).includes("18446744073709551615"));
    await open("headerless.html");
    assert.equal((await texts("#headline dd"))[6], "not measured");
    await open("long.html");
    assert.equal(await frameFigure("long"), "1110 s");
  },
};

async function main() {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Page", "Runtime", "Network"]) await send(`${domain}.enable`);
  await send("Emulation.setFocusEmulationEnabled", { enabled: true });
  for (const name in checks) {
    await resize(1280);
    await open("long.html");
    await open("report.html");
    await checks[name]().catch((error) => {
      console.error(`not true that ${name}: ${error.stack}`);
      process.exitCode = 1;
    });
  }
  const named = (method) => events.filter((event) => event.method === method);
  assert.deepEqual([...named("Runtime.exceptionThrown"), ...named("Page.javascriptDialogOpening")].map((event) => JSON.stringify(event)), []);
  assert.deepEqual(named("Network.requestWillBeSent").filter((event) => event.params.type !== "Document"), []);
}

setTimeout(() => assert.fail("timed out"), 240000).unref();
process.on("exit", () => browser.kill());
main().then(() => { sessionId = undefined; send("Browser.close"); });
