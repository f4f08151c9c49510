// Opens a page for each contestant and case in headless Chromium, and prints a line of JSON for each case.
//
//     node drive.js CHROMIUM ORIGIN < jobs.json
import { json } from "node:stream/consumers";

import { chromium } from "playwright-core";

const BATCHES = 5;
const CONTESTANTS = ["tensel", "tfjs"];

const [executablePath, origin] = process.argv.slice(2);
const { jobs, flags } = await json(process.stdin);
// Without the caches, every first result compiles its shaders, whatever ran before.
const args = [...flags, "--disable-gpu-program-cache", "--disable-gpu-shader-disk-cache"];
const browser = await chromium.launch({ executablePath, args });

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function compare(job) {
  const call = (page, name, ...given) =>
    page.evaluate(async ([file, name, given]) => (await import(file))[name](...given), [job.page ?? "/page.js", name, given]);
  const context = await browser.newContext();
  try {
    const entrants = [];
    for (const who of job.contestants ?? CONTESTANTS) {
      const page = await context.newPage();
      await page.goto(origin);
      entrants.push({ who, page, times: [], ...(await call(page, "start", who, job)) });
    }
    // In turns, so that a change in the machine's load reaches both.
    for (let batch = 0; batch < BATCHES; batch++) {
      for (const { page, times } of entrants) times.push(await call(page, "timeBatch"));
    }
    return Object.fromEntries(entrants.map(({ who, page, times, ...rest }) => [who, { ...rest, ms: median(times) }]));
  } catch (error) {
    return { error: error.message.split("\n")[0] };
  } finally {
    await context.close();
  }
}

try {
  for (const job of jobs) {
    // The first page to use an API pays for starting its driver.
    if (jobs.find(({ api }) => api == job.api) == job) await compare(job);
    console.log(JSON.stringify(await compare(job)));
  }
} finally {
  await browser.close();
}
