// The WebGPU back end. Memory is a storage buffer, and a kernel is the source of a compute shader.

backends.webgpu = async (shared) => {
  if (shared && !shared.queue) return;
  const adapter = !shared && (await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" }));
  if (!shared && !adapter) return;
  const { maxBufferSize, maxStorageBufferBindingSize } = (shared ?? adapter).limits;
  const limit = Math.min(maxBufferSize, maxStorageBufferBindingSize, 2 ** 30);
  const requiredLimits = { maxBufferSize: limit, maxStorageBufferBindingSize: limit };
  const device = shared ?? (await adapter.requestDevice({ requiredLimits }).catch(() => {}));
  if (!device) return;
  const { queue, limits } = device;
  let lost, encoder, pass, watching;
  device.lost.then((info) => (lost ??= info.reason));

  // Errors arrive late, and the work that they spoil just does not happen. So reads wait for word of them.
  const watch = (kind, work) => {
    device.pushErrorScope(kind);
    try {
      return work();
    } finally {
      const noted = device.popErrorScope().then((error) => (lost ??= error?.message), () => {});
      watching = Promise.all([watching, noted]).then(() => {});
    }
  };
  // GPUBufferUsage: 1 maps for reading, 4 and 8 are copied from and to, 64 is uniform, and 128 is storage.
  const create = (size, usage) => watch("out-of-memory", () => device.createBuffer({ size, usage }));
  const compile = (code, waits) => {
    const descriptor = { layout: "auto", compute: { module: device.createShaderModule({ code }) } };
    if (waits) return device.createComputePipelineAsync(descriptor);
    return watch("validation", () => device.createComputePipeline(descriptor));
  };
  const endPass = () => {
    pass?.end();
    pass = null;
    return (encoder ??= device.createCommandEncoder());
  };
  const submit = () => {
    watch("validation", () => queue.submit([endPass().finish()]));
    encoder = null;
  };
  const bind = (pipeline, resources) => {
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  };
  const dispatch = (pipeline, group, x, y) => {
    pass ??= endPass().beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(x, y);
  };

  // #if pixels
  const movers = {};
  /** Runs a statement for each pixel `p` of a texture `t`, whose word of the buffer is `b[i]`. */
  const movePixels = (memory, texture, type, statement) => {
    const pipeline = (movers[type] ??= compile(
      `@group(0)@binding(0)var<storage,read_write>b:array<u32>;@group(0)@binding(1)var t:${type};` +
        "@compute@workgroup_size(256)fn main(@builtin(global_invocation_id)g:vec3u){" +
        `let p=g.xy;let n=textureDimensions(t);let i=p.y*n.x+p.x;if all(p<n){${statement};}}`,
    ));
    const group = bind(pipeline, [{ buffer: memory.handle }, texture.createView()]);
    dispatch(pipeline, group, div(texture.width + 255, 256), texture.height);
    submit();
  };
  const format = "rgba8unorm";
  let staging, screen;
  // #end

  /** What each launch of the last call bound, which the next call can mostly use again. */
  const slots = [];
  return {
    device,
    side: limits.maxTextureDimension2D,
    row: 65536,
    limit,
    lost: () => lost,
    compile,
    submit,
    allocate: (size) => create(size, 140),
    free: (memory) => memory.handle.destroy(),
    write: (memory, words, offset) => queue.writeBuffer(memory.handle, offset, words),
    launch(i, pipeline, memories, x, y, parameters, cleared) {
      // #if clears
      for (const memory of cleared) endPass().clearBuffer(memory.handle);
      // #end
      let slot = slots[i];
      if (slot?.pipeline != pipeline) {
        const uniform = parameters.length && create(parameters.length * 4, 72);
        slot = slots[i] = { pipeline, uniform, memories: [] };
      }
      if (slot.uniform && slot.parameters != parameters)
        queue.writeBuffer(slot.uniform, 0, new Uint32Array((slot.parameters = parameters)));
      if (memories.some((memory, k) => memory != slot.memories[k])) {
        const buffers = (slot.memories = memories).map((memory) => memory.handle).concat(slot.uniform || []);
        slot.group = bind(pipeline, buffers.map((buffer) => ({ buffer })));
      }
      dispatch(pipeline, slot.group, x, y);
    },
    async read(memory, bytes) {
      const size = bytes + (-bytes & 3);
      const copy = create(size, 9);
      endPass().copyBufferToBuffer(memory.handle, 0, copy, 0, size);
      submit();
      try {
        await Promise.all([copy.mapAsync(1), watching]);
        return copy.getMappedRange().slice(0, bytes);
      } catch (error) {
        lost ??= error.message;
      } finally {
        copy.destroy();
      }
    },
    finish: () => Promise.all([queue.onSubmittedWorkDone(), watching]),
    // #if images
    copyImage(memory, source, width, height) {
      if (staging?.width != width || staging.height != height) {
        staging?.destroy();
        // GPUTextureUsage: copied to, sampled, and drawn to.
        staging = watch("out-of-memory", () => device.createTexture({ size: [width, height], format, usage: 22 }));
      }
      queue.copyExternalImageToTexture({ source }, { texture: staging }, [width, height]);
      movePixels(memory, staging, "texture_2d<f32>", "b[i]=pack4x8unorm(textureLoad(t,p,0))");
    },
    // #end
    // #if draw
    present(memory, width, height) {
      if (!screen) {
        screen = new OffscreenCanvas(width, height).getContext("webgpu");
        // GPUTextureUsage: storage, and drawn to.
        screen.configure({ device, format, usage: 24, alphaMode: "premultiplied" });
      }
      resize(screen.canvas, width, height);
      const store = "let c=unpack4x8unorm(b[i]);textureStore(t,p,vec4(c.rgb*c.a,c.a))";
      movePixels(memory, screen.getCurrentTexture(), `texture_storage_2d<${format},write>`, store);
      return screen.canvas;
    },
    // #end
    dispose: () => shared || device.destroy(),
  };
};
