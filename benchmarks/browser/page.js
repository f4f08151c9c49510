// One contestant's side of one case: its first result, a check of that, and batches of later calls.
import { programs } from "./tfjs.js";

const BATCH_MS = 60;
const TYPES = { float32: Float32Array, uint8: Uint8Array };

export const fetchArray = async ({ file, dtype }) => new TYPES[dtype](await (await fetch(file)).arrayBuffer());

const loadScript = (src) =>
  new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })));

/** Each gives its WebGL context or WebGPU device, a call that queues the work, and a way to send what is queued. */
const contestants = {
  async tensel({ api, module, inputs }, arrays) {
    const program = await (await import(module)).load({ backend: api });
    const tensors = Object.fromEntries(inputs.map(({ name }, i) => [name, program.upload(name, arrays[i])]));
    return {
      device: program.device,
      run: () => program.run(tensors).output,
      read: (tensor) => tensor.read(),
      submit() {},
      launches: () => program.launches,
    };
  },

  async tfjs({ api, program, inputs }, arrays) {
    const name = api == "webgl2" ? "webgl" : api;
    await loadScript("/node_modules/@tensorflow/tfjs-core/dist/tf-core.es2017.min.js");
    await loadScript(`/node_modules/@tensorflow/tfjs-backend-${name}/dist/tf-backend-${name}.es2017.min.js`);
    if (!(await tf.setBackend(name))) throw new Error(`TF.js could not start ${name}`);
    const backend = tf.backend();
    // TF.js has no 8-bit type.
    const tensors = inputs.map(({ shape }, i) => tf.tensor(arrays[i] instanceof Float32Array ? arrays[i] : new Float32Array(arrays[i]), shape));
    const run = programs[program](...tensors);
    return {
      device: backend.device ?? backend.gpgpu.gl,
      run: () => tf.tidy(run),
      read: (tensor) => tensor.data(),
      submit() {
        if (!backend.commandEncoder) return;
        backend.endComputePassEncoder();
        backend.submitQueue();
      },
    };
  },
};

/** The same wait for both contestants, which downloads none of their results. */
function waiter(device) {
  if (device.queue) return () => device.queue.onSubmittedWorkDone();
  const gl = device;
  return () => {
    const bound = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING);
    const buffer = gl.getParameter(gl.PIXEL_PACK_BUFFER_BINDING);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, null);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, bound);
  };
}

/** A NaN marks a value that is not compared. */
export function check(who, result, expected, tolerance) {
  if (result.length != expected.length) throw new Error(`${who} gave ${result.length} values, not ${expected.length}`);
  const wrong = expected.findIndex((value, i) => !Number.isNaN(value) && !(Math.abs(result[i] - value) <= tolerance));
  if (wrong >= 0) throw new Error(`${who} gave ${result[wrong]} at ${wrong}, not ${expected[wrong]}`);
}

function rendererOf(device) {
  if (device.queue) return `${device.adapterInfo.vendor} ${device.adapterInfo.architecture}`;
  return device.getParameter(device.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
}

let entrant, wait;
let calls = 1;

/** The first result's time runs from before the code is fetched to when the values are on the page. */
export async function start(who, job) {
  const arrays = await Promise.all(job.inputs.map((input) => fetchArray(input[who])));
  const began = performance.now();
  entrant = await contestants[who](job, arrays);
  const tensor = entrant.run();
  const result = await entrant.read(tensor);
  const first_ms = performance.now() - began;
  tensor.dispose();
  check(who, result, await fetchArray(job.expected), job.tolerance);
  wait = waiter(entrant.device);
  for (let i = 0; i < 2; i++) calls = Math.ceil(BATCH_MS / Math.max(await timeBatch(), 0.01));
  return { first_ms, launches: entrant.launches?.(), renderer: rendererOf(entrant.device) };
}

export async function timeBatch() {
  const began = performance.now();
  for (let i = 0; i < calls; i++) entrant.run().dispose();
  entrant.submit();
  await wait();
  return (performance.now() - began) / calls;
}
