// What the tests' scripts can use in the page.

/** The first program of each back end keeps its device for the others. */
const owners = {};
async function open(module, backend, options) {
  const { load } = await import(module);
  owners[backend] ??= await load({ backend, ...options });
  return load({ backend, device: owners[backend].device, ...options });
}

/** A number, or {data, shape} from {type, base64, shape}. */
function decode(value) {
  if (value.special) return Number(value.special);
  if (!value.type) return value.big ? BigInt(value.big) : value;
  return { data: new globalThis[value.type](Uint8Array.fromBase64(value.base64).buffer), shape: value.shape };
}

async function encode(tensor) {
  const { buffer } = await tensor.read();
  return { dtype: tensor.dtype, shape: tensor.shape, base64: new Uint8Array(buffer).toBase64() };
}

/** Queues all of the calls, and only then reads their results. */
async function runAll({ module, backend, calls }) {
  const program = await open(module, backend);
  try {
    const inputs = calls.map((call) => Object.fromEntries(call.map(([name, value]) => [name, decode(value)])));
    const results = inputs.map((call) => Object.values(program.run(call)));
    const encoded = await Promise.all(results.map((outputs) => Promise.all(outputs.map(encode))));
    for (const tensor of results.flat()) tensor.dispose();
    return encoded;
  } finally {
    program.dispose();
  }
}

/** What the work throws or rejects with. */
async function errorOf(work) {
  try {
    await work();
    return "no error";
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
}
