// drive_report.js PAGE: uses the report in headless Chromium, by keyboard and mouse, over the
// DevTools pipe.
"use strict";
const assert = require("assert"), fs = require("fs"), { spawn } = require("child_process");

const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", `--user-data-dir=${process.cwd()}/browser`, "--remote-debugging-pipe",
  "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,900", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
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
const read = async (expression) => (await send("Runtime.evaluate", { expression, returnByValue: true })).result.value;
const texts = (selector) => read(`[...document.querySelectorAll(${JSON.stringify(selector)})].map((e) => e.textContent)`);

async function press(...keys) {
  for (const key of keys) {
    await send("Input.dispatchKeyEvent", { type: "keyDown", key, text: key === "Enter" ? "\r" : key.length === 1 ? key : "" });
    await send("Input.dispatchKeyEvent", { type: "keyUp", key });
  }
}

async function screenshot(name) {
  if (!process.env.SCREENSHOTS) return;
  const clip = { x: 0, y: 0, width: 1280, height: await read("document.body.scrollHeight"), scale: 1 };
  const { data } = await send("Page.captureScreenshot", { captureBeyondViewport: true, clip });
  fs.writeFileSync(`${process.env.SCREENSHOTS}/${name}.png`, data, "base64");
}

async function main() {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Page", "Runtime", "Network"]) await send(`${domain}.enable`);
  await send("Page.navigate", { url: `file://${process.argv[2]}` });
  while (!(await read("document.readyState === 'complete' && location.protocol === 'file:'")));
  await screenshot("light");

  assert.match((await texts("#headline dd"))[0], /^\d+\.\d%95%/);
  assert((await texts("#stages td")).includes("</script><img src=x onerror=alert(1)>"));
  assert.equal(await read("document.images.length"), 0);
  assert.equal((await texts("#timeline figure")).length, 3);
  assert((await texts("#counters td")).includes("18446744073709551615"));

  await read("document.querySelector('#flame button').focus()");
  await press("ArrowDown", "ArrowRight");
  const chosen = await read("document.activeElement.textContent");
  await press("Enter");
  assert.deepEqual(await read("[document.activeElement.textContent, document.activeElement.style.width]"), [chosen, "100%"]);
  await press("Escape");
  assert.equal(await read("document.activeElement.textContent"), "process");
  await press("/", ..."frame");
  assert.deepEqual(await texts("#flame .match"), ["frame"]);
  assert.match((await texts("#matched"))[0], /% matched/);

  await read("document.querySelectorAll('#stages th button')[1].focus()");
  await press("Enter");
  assert.equal((await texts("#stages td.text"))[1], "frame");
  await read("document.querySelector('#spikes summary').click(); document.getElementById('theme').click()");
  while (!(await texts("#spikes td")).includes("costly"));
  assert.notEqual(await read("getComputedStyle(document.body).backgroundColor"), "rgb(255, 255, 255)");
  await read("document.getElementById('value').selectedIndex = 3; document.getElementById('source').value = 'stacks'; buildFlame()");
  assert.match(await read("document.querySelector('#flame button').title"), /^process: [\d.]+ MiB/);
  await screenshot("dark");

  const named = (method) => events.filter((event) => event.method === method);
  assert.deepEqual([...named("Runtime.exceptionThrown"), ...named("Page.javascriptDialogOpening")], []);
  assert.equal(named("Network.requestWillBeSent").length, 1);
}

setTimeout(() => assert.fail("timed out"), 120000).unref();
process.on("exit", () => browser.kill());
main().then(() => { sessionId = undefined; send("Browser.close"); });
