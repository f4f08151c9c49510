// Serves a folder to one headless Chromium, and does what the lines of its standard input ask.
//
//     node drive.js CHROMIUM FOLDER
//
// A request is {script, argument, inPage}, and the answer is {value} or {error}. The script is a function, which
// runs in the page with the argument, or else here with {browser, origin} and the argument.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const [executablePath, folder] = process.argv.slice(2);
const types = { ".js": "text/javascript", ".html": "text/html" };
const server = createServer(async (request, response) => {
  const path = normalize(decodeURIComponent(request.url));
  const body = path == "/" ? "<link rel=icon href=data:,>" : await readFile(join(folder, path)).catch(() => null);
  response.writeHead(body ? 200 : 404, { "content-type": types[path == "/" ? ".html" : extname(path)] ?? "" });
  response.end(body);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const origin = `http://127.0.0.1:${server.address().port}`;

const webgl2 = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
// Without Vulkan, WebGPU computes but cannot use a canvas.
const webgpu = ["--enable-unsafe-webgpu", "--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-webgpu-adapter=swiftshader"];
const browser = await chromium.launch({ executablePath, args: [...webgl2, ...webgpu, "--disable-quic"] });
try {
  const page = await browser.newPage();
  page.on("console", (message) => console.error(message.text()));
  await page.goto(origin);
  await page.addScriptTag({ path: fileURLToPath(new URL("page.js", import.meta.url)) });
  for await (const line of createInterface({ input: process.stdin })) {
    const { script, argument, inPage } = JSON.parse(line);
    const work = inPage ? page.evaluate(`(${script})(${JSON.stringify(argument)})`) : eval(script)({ browser, origin }, argument);
    const tooLong = new Promise((_, reject) => setTimeout(reject, 60_000, new Error("no answer in time")).unref());
    const answer = await Promise.race([work, tooLong]).then((value) => ({ value }), (error) => ({ error: error.message }));
    console.log(JSON.stringify(answer));
  }
} finally {
  await browser.close();
  server.close();
}
