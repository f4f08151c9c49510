// The part of an exported module that every back end shares: inputs, memory, and the launches of a plan.
//
// The export puts `spec` before this text, and shortens it as runtime.h describes.

const fail = (message, Kind = Error) => {
  throw new Kind(spec.name + ": " + message);
};

const div = (a, b) => Math.floor(a / b);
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
  if (!gpu) fail(`${options.backend ?? "a GPU"} is not available`);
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
    const memory = at < 0 ? { size, row, release, device: gpu.device } : spare.splice(at, 1)[0];
    if (at < 0) memory.handle = gpu.allocate(size);
    memory.users = 1;
    return memory;
  };
  const within = (count, limit, unit) =>
    count <= limit || fail(`${count} ${unit} are past this GPU's limit of ${limit}`, RangeError);
  const fits = (bytes) => within(bytes, gpu.limit, "bytes");
  /** Frees what has not served for some calls, as sizes may never come again. */
  const sweep = (age = 16) => {
    calls++;
    spare = spare.filter((memory) => calls - memory.used <= age || (gpu.free(memory), 0));
  };

  const store = (data, bytes) => {
    const memory = allocate(bytes);
    if (data.byteOffset % 4) data = data.slice();
    // Whole rows go as they are, and the rest through a row of its own.
    const whole = data.byteLength - (data.byteLength % row);
    if (whole) gpu.write(memory, new Uint32Array(data.buffer, data.byteOffset, whole / 4), 0);
    if (data.byteLength > whole) {
      const rest = new Uint8Array(Math.min(memory.size, row));
      rest.set(new Uint8Array(data.buffer, data.byteOffset + whole, data.byteLength - whole));
      gpu.write(memory, new Uint32Array(rest.buffer), whole);
    }
    return memory;
  };
  const fetchBytes = (memory, bytes) => gpu.read(memory, bytes).finally(check);

  /** `fault` is a promise of the message of a check that failed on the way to this value, or of nothing. */
  const tensor = (memory, shape, { dtype, Type, layout }, bytes, fault) => {
    const alive = () => (check(), self.memory ?? fail("the tensor was disposed"));
    const verdict = async () => {
      const message = await fault;
      if (message) fail(message, RangeError);
    };
    const self = {
      shape: [...shape], dtype, layout, memory, bytes, fault,
      async read() {
        const buffer = await fetchBytes(alive(), bytes);
        await verdict();
        return new Type(buffer);
      },
      // #if draw
      draw(canvas) {
        const [height, width, channels] = shape.slice(-3);
        const context = canvas.getContext("2d");
        if (!context || dtype != "uint8" || channels != 4 || bytes != height * width * 4)
          fail("draw takes uint8 [height,width,4] and a 2d canvas", TypeError);
        within(Math.max(width, height), gpu.side, "pixels");
        const picture = gpu.present(alive(), width, height);
        resize(canvas, width, height);
        context.clearRect(0, 0, width, height);
        context.drawImage(picture, 0, 0);
        return verdict();
      },
      // #end
      dispose() {
        self.memory?.release(memory);
        self.memory = null;
      },
    };
    return self;
  };

  /** Checks a value, and notes its extents in `sizes`. Nothing goes to the GPU yet. */
  const accept = (input, value, sizes) => {
    const refuse = (why, Kind = TypeError) => fail(`input "${input.name}" ${why}`, Kind);
    const { dtype, Type } = input;
    const note = (at, size, axis) => {
      const [least, most, step] = spec.sizes[at];
      const wanted = (range) => refuse(`must be ${range} on axis ${axis}, not ${size}`, RangeError);
      if (!(size >= least && size <= most && size % step === 0)) wanted(`from ${least} to ${most} in steps of ${step}`);
      if ((sizes[at] ??= size) != size) wanted(sizes[at]);
    };
    if (value == null) refuse("is missing");
    // #if scalars
    if (!input.shape) {
      const { least, most } = input;
      if (typeof value == "string" || Object(value) === value) refuse("must be a number");
      if (most != null && !(value >= least && value <= most && Number(value) % 1 == 0))
        refuse(`must be an integer from ${least} to ${most}, not ${value}`, RangeError);
      if (input.size >= 0) sizes[input.size] = Number(value);
      return { words: wordsOf(Type, value) };
    }
    // #end
    let { shape, memory, bytes, fault } = value;
    let data = value.data ?? value;
    let image;
    // #if images
    const width = value.videoWidth ?? value.displayWidth ?? value.naturalWidth ?? value.width;
    const height = value.videoHeight ?? value.displayHeight ?? value.naturalHeight ?? value.height;
    if (input.image && width >= 0) {
      if (!width || !height) refuse("is an image that has not loaded");
      shape = [...input.shape.slice(3).fill(1), height, width, 4];
      bytes = height * width * 4;
      image = !value.data && within(Math.max(width, height), gpu.side, "pixels");
    }
    // #end
    if (value.read) {
      if (!memory) refuse("was disposed");
      if (memory.device != gpu.device) refuse("is on another device");
      if (value.dtype != dtype || value.layout != input.layout)
        refuse(`must be ${dtype} ${input.layout ?? "row-major"}`);
    } else if (!image) {
      if (data.constructor.name.replace("Clamped", "") != Type.name) refuse(`must be a ${Type.name}`);
      // A negative extent numbers a size. The length tells it, if there is only one.
      if (!shape && input.fixed == null) refuse("must be {data,shape}");
      shape ??= input.shape.map((extent) => (extent < 0 ? data.length / input.fixed : extent));
      bytes = data.byteLength;
      if (!input.layout && shape.reduce((a, b) => a * b, 1) != data.length)
        refuse(`has ${data.length} elements, not [${shape}]`, RangeError);
    }
    if (shape.length != input.shape.length || input.shape.some((extent, i) => extent >= 0 && extent != shape[i]))
      refuse(`must be [${input.shape.map((extent) => (extent < 0 ? "any" : extent))}], not [${shape}]`, RangeError);
    input.shape.forEach((extent, axis) => extent < 0 && note(~extent, shape[axis], axis));
    fits(bytes + 4);
    const place = () => {
      if (memory?.row == row) return memory.users++, memory;
      // Narrow elements are read as whole words, and one more.
      const needed = Type.BYTES_PER_ELEMENT < 4 ? bytes + 4 : bytes;
      // Another program's textures may have other rows.
      if (memory) return gpu.rewrap(memory, allocate(needed));
      // #if images
      if (image) return gpu.copyImage((memory = allocate(needed)), value, width, height), memory;
      // #end
      return store(data, needed);
    };
    return { shape, bytes, fault, place };
  };

  const unknown = (name) => fail(`input "${name}" is not known`, TypeError);
  const pipelines = [];
  // #if weights
  let weights = [];
  // #end
  const program = {
    backend,
    device: gpu.device,
    launches: 0,

    upload(name, value) {
      check();
      const input = spec.inputs.find((input) => input.name == name && input.shape);
      const given = accept(input ?? unknown(name), value, []);
      sweep();
      return tensor(given.place(), given.shape, input, given.bytes, given.fault);
    },

    run(inputs = {}) {
      check();
      for (const name in inputs)
        spec.inputs.some((input) => input.name == name) || unknown(name);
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
      const memories = given.map((value) => value.place?.());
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
        for (const buffer of freed) memories[buffer] = memories[buffer].release(memories[buffer]);
      });
      gpu.submit();
      program.launches = plan.launches.length;

      const faults = given.map((value) => value.fault);
      // #if checks
      for (const [buffer, bytes, message] of plan.checks ?? []) {
        const raised = (flags) =>
          new Uint8Array(flags).some(Boolean) && message.replace("{}", new BigInt64Array(flags)[0]);
        faults.push(fetchBytes(memoryOf(buffer), bytes).then(raised, (error) => error.message));
      }
      // #end
      const fault = faults.some(Boolean) && Promise.all(faults).then((messages) => messages.find(Boolean));
      const results = plan.outputs.map(([buffer, shape], i) => {
        const output = spec.outputs[i];
        const bytes = shape.reduce((a, b) => a * b, output.Type.BYTES_PER_ELEMENT);
        memoryOf(buffer).users++;
        return [output.name, tensor(memories[buffer], shape, output, bytes, fault)];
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
      // #if weights
      weights.forEach(release);
      // #end
      disposed = true;
      sweep(-1);
      gpu.dispose();
    },
  };

  try {
    await Promise.all(first.map(async (kernel) => (pipelines[kernel] = await gpu.compile(kernels[kernel], 1))));
    // #if weights
    const data = await arriving;
    const total = spec.weights.at(-1) + 4;
    const refuse = (why) => fail(`the weights ${why}; use the file of this export`);
    if (data.byteLength != total) refuse(`have ${data.byteLength} bytes, not ${total}`);
    if (new DataView(data).getUint32(total - 4, true) != spec.mark) refuse("have other values");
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
  if (canvas.width != width) canvas.width = width;
  if (canvas.height != height) canvas.height = height;
};
// #end
