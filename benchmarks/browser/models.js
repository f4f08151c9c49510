// One contestant's side of a model, from an array on the page to an array on the page.
import { check, fetchArray } from "./page.js";

const contestants = {
  async tensel({ api, module }) {
    const program = await (await import(module)).load({ backend: api });
    return async (input) => {
      const { output } = program.run({ input });
      return output.read().finally(() => output.dispose());
    };
  },

  async onnxruntime({ api, model, shape }) {
    const name = api == "webgl2" ? "webgl" : api;
    const ort = await import(`/node_modules/onnxruntime-web/dist/ort.${name}.min.mjs`);
    const session = await ort.InferenceSession.create(model, { executionProviders: [name] });
    return async (data) => (await session.run({ input: new ort.Tensor("float32", data, shape) })).output.data;
  },
};

let run, input;

export async function start(who, job) {
  input = await fetchArray(job.input);
  const began = performance.now();
  run = await contestants[who](job);
  const result = await run(input);
  const first_ms = performance.now() - began;
  check(who, result, await fetchArray(job.expected), job.tolerance);
  return { first_ms };
}

export async function timeBatch() {
  const began = performance.now();
  await run(input);
  return performance.now() - began;
}
