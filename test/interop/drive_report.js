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
  const codes = { Tab: 9, Enter: 13, ArrowLeft: 37, ArrowRight: 39 };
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
    const [, time, share, interval] = summary.match(/^allocator +(.*), (.*) of working time \(95% interval (.*)\)/m);
    assert.equal(await text("#verdict p"), `The allocator cost ${time}, or ${share} of working time (likely ${interval}).`);
    const verdict = await text("#verdict"), advice = [...summary.matchAll(/^advice: (.*)\n(.*)\n +(.*)/gm)];
    assert(advice.some(([, cause]) => cause === "growth"));
    for (const line of advice.flatMap((match) => match.slice(1))) assert(verdict.includes(line), line);
    const cards = await texts("#headline dd");
    assert.equal(cards[0], printedFigure(summary, "stage tree", "process", "allocator"));
    for (const line of [`first touch  ${cards[2]}, in ${cards[3]}`, `${cards[4]} allocations ${cards[5]}`, `peak ${cards[6]}, ${cards[7]}`])
      assert(summary.includes(line), line);
    assert.match(await text("h1"), /<img src=exe> and \d+ more processes/);
  },

  async "the tables are the summary's"() {
    const titles = { memory: "RSS", stages: "stage tree", names: "name", durations: "duration of", counters: "counter" };
    for (const id of ["names", "counters"]) await showAll(id);
    for (const id in titles) assert.deepEqual(await shownTable(id), printedTable(summary, titles[id]));
    const rows = await shownTable("stages");
    assert.equal(rows.at(-1)[0], "(wallprof's own cost)");
    // The stage makes no call itself, and each of its 64 requests makes 20,001.
    assert(rows.find(([name]) => name === "serve").includes("1.28M"));
  },

  async "all sites are sorted, and not only those that are shown"() {
    const byCost = printedTable(printed("sites"), "call site").slice(1);
    assert(byCost.findIndex(([name]) => name.startsWith("reserve ")) > 200);
    await click("#sites th button", "bytes");
    const [, ...rows] = await shownTable("sites");
    assert.match(rows[0][0], /^churn /);
    assert.match(rows[1][0], /^reserve /);
    assert.deepEqual(rows.slice(0, 3).map(([name]) => name), printedTable(printed("sites-bytes"), "call site").slice(1, 4).map(([name]) => name));
    await open("stored.html");
    await open("report.html");
    await showAll("sites");
    assert.deepEqual((await shownTable("sites")).slice(1), byCost);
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
    const most = (label) => summary.match(new RegExp(`^${label} +[▁-█]+  (up to [^/\n]*)`, "m"))[1];
    assert.deepEqual(await texts("figcaption span"), [`RSS: ${most("RSS")}`, `live heap: ${most("live heap")}`,
      `in calls: ${most("allocator")}`, `allocations a second: ${most("allocations")}`]);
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
