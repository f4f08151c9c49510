// The part of an exported module that every back end shares: inputs, memory, and the launches of a plan.
//
// The export puts `spec` before this text. It keeps the lines from "#if feature" to "#end" only if the program
// has that feature, and then drops comments and spaces: so end every statement with a semicolon, and write no
// regular expression.

const fail = (message, Kind = Error) => {
  throw new Kind(spec.name + ": " + message);
};

const div = (a, b) => Math.floor(a / b);
const mod = (a, b) => a - div(a, b) * b;
// #if division
// For x below 2^31, x / d is x * reciprocal(d) >> 31 + shift(d).
const shift = (d) => 32 - Math.clz32(d - 1);
const reciprocal = (d) => Number(((1n << BigInt(31 + shift(d))) - 1n) / BigInt(d)) + 1;
// #end

/** The two words that hold a number as an element. */
const wordsOf = (Type, value) => {
  const words = new Uint32Array(2);
  new Type(words.buffer)[0] = Type.BYTES_PER_ELEMENT > 4 ? BigInt(value) : Number(value);
  return words;
};

export const load = async (options = {}) => {
  // #if weights
  const file = options.weights ?? new URL(encodeURIComponent(spec.name) + ".bin", import.meta.url);
  const download = async () => {
    const response = await fetch(file);
    return response.ok ? response.arrayBuffer() : fail(`cannot fetch ${file}: status ${response.status}`);
  };
  const arriving = file instanceof ArrayBuffer ? Promise.resolve(file) : download();
  arriving.catch(() => {});
  // #end
  let gpu, backend, disposed, lastKey, plan;
  for (backend in backends) {
    if ((options.backend ?? backend) == backend && (gpu = await backends[backend](options.device))) break;
  }
  if (!gpu) fail(`${options.backend ?? "a GPU"} is not available; the module has ${Object.keys(backends)}`);
  const { kernels, variants, first } = spec[backend];
  const row = gpu.row;
  const check = () => {
    if (disposed) fail("the program was disposed");
    if (gpu.lost()) fail(`the ${backend} context was lost (${gpu.lost()}); load the program again`);
  };

  // Work runs in order, so memory that is released can serve the next launch at once.
  let spare = [];
  let calls = 0;
  const release = (memory) => {
    if (--memory.users) return;
    memory.used = calls;
    if (disposed) gpu.free(memory);
    else spare.push(memory);
  };
  const allocate = (bytes) => {
    const size = bytes > row ? Math.ceil(bytes / row) * row : 2 ** (32 - Math.clz32(Math.max(bytes, 16) - 1));
    const at = spare.findLastIndex((memory) => memory.size == size);
    const memory = at < 0 ? { size, release, device: gpu.device } : spare.splice(at, 1)[0];
    if (at < 0) memory.handle = gpu.allocate(size);
    memory.users = 1;
    return memory;
  };
  const fits = (bytes) =>
    bytes <= gpu.limit || fail(`${bytes} bytes are past this GPU's limit of ${gpu.limit}`, RangeError);
  /** Frees what has not served for some calls, as sizes may never come again. */
  const sweep = (age = 16) => {
    calls++;
    spare = spare.filter((memory) => calls - memory.used <= age || (gpu.free(memory), 0));
  };

  const store = (data, bytes) => {
    const memory = allocate(bytes);
    const { buffer, byteOffset, byteLength } = data.byteOffset % 4 ? data.slice() : data;
    const whole = byteLength - (byteLength % row);
    if (whole) gpu.write(memory, new Uint32Array(buffer, byteOffset, whole / 4), 0);
    if (byteLength > whole) {
      const rest = new Uint8Array(Math.min(memory.size, row));
      rest.set(new Uint8Array(buffer, byteOffset + whole, byteLength - whole));
      gpu.write(memory, new Uint32Array(rest.buffer), whole);
    }
    return memory;
  };
  const fetchBytes = async (memory, bytes) => {
    const buffer = await gpu.read(memory, bytes).finally(check);
    return buffer.byteLength > bytes ? buffer.slice(0, bytes) : buffer;
  };

  /** `fault` is a promise of the message of a check that failed on the way to this value, or of nothing. */
  const tensor = (memory, shape, { dtype, Type, layout }, bytes, fault) => {
    const alive = () => (check(), self.memory ?? fail("the tensor was disposed"));
    const self = {
      shape, dtype, layout, memory, bytes, fault,
      async read() {
        const [buffer, message] = await Promise.all([fetchBytes(alive(), bytes), fault]);
        return message ? fail(message, RangeError) : new Type(buffer);
      },
      // #if draw
      draw(canvas) {
        const [height, width, channels] = shape.slice(-3);
        if (dtype != "uint8" || channels != 4 || !bytes || bytes != height * width * 4)
          fail(`draw takes uint8 [height,width,4], not ${dtype} [${shape}]`, TypeError);
        const context = canvas.getContext("2d") ?? fail("draw takes a 2d canvas", TypeError);
        const picture = gpu.present(alive(), width, height);
        resize(canvas, width, height);
        context.clearRect(0, 0, width, height);
        context.drawImage(picture, 0, 0);
      },
      // #end
      dispose() {
        self.memory?.release(self.memory);
        self.memory = null;
      },
    };
    return self;
  };

  /** Checks a value, and notes its extents in `sizes`. Nothing goes to the GPU yet. */
  const accept = (input, value, sizes) => {
    const refuse = (why, Kind = TypeError) => fail(`input "${input.name}" ${why}`, Kind);
    const { dtype, Type } = input;
    const note = (at, size, what) => {
      const [least, most, step] = spec.sizes[at];
      if (size < least || size > most || size % step)
        refuse(`has ${what} ${size}, but was exported for ${least} to ${most}, in steps of ${step}`, RangeError);
      if ((sizes[at] ??= size) != size) refuse(`has ${what} ${size}, where ${sizes[at]} must match`, RangeError);
    };
    if (value == null) refuse("is missing");
    // #if scalars
    if (!input.shape) {
      const [least, most] = input.range ?? [];
      if (!["number", "bigint", "boolean"].includes(typeof value)) refuse("must be a number");
      if (input.range && !(value >= least && value <= most && Number.isInteger(Number(value))))
        refuse(`must be an integer from ${least} to ${most}, not ${value}`, RangeError);
      if (input.size >= 0) sizes[input.size] = Number(value);
      return { words: wordsOf(Type, value) };
    }
    // #end
    let { shape, memory, bytes, fault } = value;
    let data = ArrayBuffer.isView(value) ? value : value.data;
    let image;
    // #if images
    if (input.image && !shape && "width" in Object(value) | "displayWidth" in Object(value)) {
      const width = value.videoWidth ?? value.displayWidth ?? value.naturalWidth ?? value.width;
      const height = value.videoHeight ?? value.displayHeight ?? value.naturalHeight ?? value.height;
      if (!width || !height) refuse("is an image that has not loaded, or was closed");
      shape = [...input.shape.slice(3).fill(1), height, width, 4];
      bytes = height * width * 4;
      image = !data && value;
    }
    // #end
    if (memory !== undefined) {
      if (!memory) refuse("was disposed");
      if (memory.device != gpu.device) refuse("is on another device");
      if (value.dtype != dtype || value.layout != input.layout)
        refuse(`must be ${dtype} ${input.layout ?? ""}, not ${value.dtype} ${value.layout ?? ""}`);
    } else if (!image) {
      if (data?.[Symbol.toStringTag]?.replace("Clamped", "") != Type.name) refuse(`must be a ${Type.name}`);
      // A negative extent numbers a size. The length tells it, if there is only one.
      const fixed = input.shape.reduce((count, extent) => (extent < 0 ? count : count * extent), 1);
      if (!shape && input.shape.filter((extent) => extent < 0).length > !input.layout)
        refuse("must be {data, shape}, as its shape can vary");
      shape ??= input.shape.map((extent) => (extent < 0 ? data.length / fixed : extent));
      bytes = data.byteLength;
      if (!input.layout && shape.reduce((a, b) => a * b, 1) != data.length)
        refuse(`has ${data.length} elements, which do not fill [${shape}]`, RangeError);
    }
    if (shape.length != input.shape.length || input.shape.some((e, i) => e >= 0 ? e != shape[i] : shape[i] % 1))
      refuse(`must have shape [${input.shape.map((e) => (e < 0 ? "any" : e))}], not [${shape}]`, RangeError);
    input.shape.forEach((extent, axis) => extent < 0 && note(~extent, shape[axis], `on axis ${axis} the extent`));
    fits(bytes + 4);
    return { shape, memory, bytes, fault, data, image };
  };
  const place = ({ shape, memory, bytes, data, image }, { Type }) => {
    if (memory) return memory.users++, memory;
    // Narrow elements are read as whole words, and one more.
    if (Type.BYTES_PER_ELEMENT < 4) bytes += 4;
    // #if images
    if (image) {
      memory = allocate(bytes);
      gpu.copyImage(memory, image, shape.at(-2), shape.at(-3));
      return memory;
    }
    // #end
    return store(data, bytes);
  };

  const pipelines = [];
  let weights = [];
  const program = {
    backend,
    device: gpu.device,
    launches: 0,

    upload(name, value) {
      check();
      const input = spec.inputs.find((input) => input.name == name && input.shape);
      const given = accept(input ?? fail(`there is no tensor input "${name}"`, TypeError), value, []);
      sweep();
      return tensor(place(given, input), [...given.shape], input, given.bytes, given.fault);
    },

    run(inputs = {}) {
      check();
      for (const name in inputs)
        spec.inputs.some((input) => input.name == name) || fail(`there is no input "${name}"`, TypeError);
      const sizes = [];
      const given = spec.inputs.map((input) => accept(input, inputs[input.name], sizes));
      const scalars = given.map((value) => value.words);
      const key = sizes + "/" + scalars;
      if (key != lastKey) {
        const steps = sizes.map((size, i) => size / spec.sizes[i][2]);
        const variant = variants.find(([box]) => box.every(([a, b], i) => steps[i] >= a && steps[i] <= b));
        const next = variant?.[1](steps, scalars);
        if (!next) fail(`the function does not take the sizes [${sizes}]`, RangeError);
        next.bytes.forEach(fits);
        [plan, lastKey] = [next, key];
      }
      // #if layouts
      spec.inputs.forEach(({ name, layout }, i) => {
        if (layout && given[i].bytes != plan.stored[i])
          fail(`input "${name}" takes ${plan.stored[i]} bytes in ${layout}, not ${given[i].bytes}`, RangeError);
      });
      // #end
      sweep();
      const memories = given.map((value, i) => value.shape && place(value, spec.inputs[i]));
      // #if weights
      for (const memory of weights) memory.users++, memories.push(memory);
      // #end
      // #if random
      for (let i = 0; i < spec.streams; i++) memories.push(store(crypto.getRandomValues(new Uint32Array(2)), 8));
      // #end
      const outside = memories.length;
      const memoryOf = (buffer) => (memories[buffer] ??= allocate(plan.bytes[buffer - outside]));
      plan.launches.forEach(([kernel, buffers, x, y, parameters, cleared, freed], i) => {
        pipelines[kernel] ??= gpu.compile(kernels[kernel]);
        gpu.launch(i, pipelines[kernel], buffers.map(memoryOf), x, y, parameters, cleared.map(memoryOf));
        for (const buffer of freed) release(memories[buffer]), (memories[buffer] = null);
      });
      gpu.submit();
      program.launches = plan.launches.length;

      const faults = given.flatMap((value) => value.fault ?? []);
      // #if checks
      for (const [buffer, bytes, message] of plan.checks ?? []) {
        const raised = (flags) =>
          new Uint8Array(flags).some(Boolean) && message.replace("{}", new BigInt64Array(flags)[0]);
        faults.push(fetchBytes(memoryOf(buffer), bytes).then(raised, (error) => error.message));
      }
      // #end
      const fault = faults[0] && Promise.all(faults).then((messages) => messages.find(Boolean));
      const results = plan.outputs.map(([buffer, shape], i) => {
        const output = spec.outputs[i];
        const bytes = shape.reduce((a, b) => a * b, output.Type.BYTES_PER_ELEMENT);
        memoryOf(buffer).users++;
        return [output.name, tensor(memories[buffer], [...shape], output, bytes, fault)];
      });
      // In reverse, so that the next call gets the same memory in the same places.
      for (const memory of memories.reverse()) memory?.release(memory);
      return Object.fromEntries(results);
    },

    async finish() {
      check();
      await gpu.finish().finally(check);
    },

    dispose() {
      if (disposed) return;
      weights.forEach(release);
      disposed = true;
      sweep(-1);
      gpu.dispose();
    },
  };

  try {
    await Promise.all(first.map(async (kernel) => (pipelines[kernel] = await gpu.compile(kernels[kernel], true))));
    // #if weights
    const data = await arriving;
    if (data.byteLength != spec.weights.at(-1))
      fail(`the weights have ${data.byteLength} bytes, not ${spec.weights.at(-1)}; use the file of this export`);
    weights = spec.weights.slice(1).map((end, i) => {
      const bytes = end - spec.weights[i];
      return fits(bytes) && store(new Uint8Array(data, spec.weights[i], bytes), bytes);
    });
    // #end
  } catch (error) {
    program.dispose();
    throw error;
  }
  return program;
};

// #if draw
/** Setting a canvas's size costs a new surface, even if it is the same. */
const resize = (canvas, width, height) => {
  if (canvas.width != width || canvas.height != height) Object.assign(canvas, { width, height });
};
// #end
