// The WebGL2 back end. Memory is an RGBA32UI texture in wrapped rows. A kernel is the source of a fragment
// shader, and for each of its buffers the name of its sampler, or nothing if it is written.

backends.webgl2 = (shared) => {
  const attributes = { antialias: false, depth: false, powerPreference: "high-performance" };
  const gl = shared ?? new OffscreenCanvas(1, 1).getContext("webgl2", attributes);
  if (!gl?.texStorage2D) return;
  const { TEXTURE_2D, FRAMEBUFFER, COLOR_ATTACHMENT0, RGBA_INTEGER, UNSIGNED_INT, PIXEL_PACK_BUFFER } = gl;
  const rowTexels = spec.webgl2.width;
  const side = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  if (side < rowTexels) return;
  const parallel = gl.getExtension("KHR_parallel_shader_compile");
  const framebuffer = gl.createFramebuffer();
  const programs = [];
  let lost;
  const areaOf = (texels) => [Math.min(texels, rowTexels), Math.ceil(texels / rowTexels)];

  /** Timers are slow to fire, so a short wait asks by messages. */
  const until = async (done) => {
    for (const start = performance.now(); !gl.isContextLost() && !done(); ) {
      await new Promise((resolve) => {
        if (performance.now() - start > 4) return setTimeout(resolve);
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve(port1.close());
        port2.postMessage(0);
      });
    }
  };
  const finish = async () => {
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    await until(() => gl.clientWaitSync(fence, 0, 0) != gl.TIMEOUT_EXPIRED);
    gl.deleteSync(fence);
    const error = gl.getError();
    if (error) lost ??= error == gl.OUT_OF_MEMORY ? "out of memory" : "error " + error;
  };

  const compile = ([source, ...samplers], waits) => {
    const program = gl.createProgram();
    const cover = "#version 300 es\nvoid main(){gl_Position=vec4(gl_VertexID%2*4-1,gl_VertexID/2*4-1,0,1);}";
    [cover, source].forEach((text, i) => {
      const shader = gl.createShader(i ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER);
      gl.shaderSource(shader, text);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      gl.deleteShader(shader);
    });
    gl.linkProgram(program);
    programs.push(program);
    const linked = () => {
      if (!gl.getProgramParameter(program, gl.LINK_STATUS))
        fail("a shader was refused: " + (gl.getProgramInfoLog(program) ?? "the context was lost"));
      gl.useProgram(program);
      samplers.forEach((name, unit) => name && gl.uniform1i(gl.getUniformLocation(program, name), unit));
      return { program, samplers, uniform: gl.getUniformLocation(program, "parameters") };
    };
    const compiled = () => !parallel || gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR);
    return waits ? until(compiled).then(linked) : linked();
  };

  const create = () => {
    const texture = gl.createTexture();
    gl.bindTexture(TEXTURE_2D, texture);
    // An integer texture with any other filter reads as zeros.
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(TEXTURE_2D, filter, gl.NEAREST);
    return texture;
  };
  /** With no memory, draws go to the canvas. */
  let attached = 0;
  const attach = (...memories) => {
    gl.bindFramebuffer(FRAMEBUFFER, memories[0] ? framebuffer : null);
    if (!memories[0]) return;
    for (let i = 0; i < Math.max(attached, memories.length); i++)
      gl.framebufferTexture2D(FRAMEBUFFER, COLOR_ATTACHMENT0 + i, TEXTURE_2D, memories[i]?.handle ?? null, 0);
    if (attached != memories.length) gl.drawBuffers(memories.map((memory, i) => COLOR_ATTACHMENT0 + i));
    attached = memories.length;
  };
  const draw = (pipeline, memories, area, parameters) => {
    const outputs = [];
    gl.useProgram(pipeline.program);
    // In whole vectors.
    if (parameters.length && pipeline.parameters != parameters)
      gl.uniform4uiv(pipeline.uniform, [...(pipeline.parameters = parameters), 0, 0, 0].slice(0, (parameters.length + 3) & ~3));
    memories.forEach((memory, unit) => {
      if (!pipeline.samplers[unit]) return outputs.push(memory);
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(TEXTURE_2D, memory.handle);
    });
    attach(...outputs);
    gl.viewport(0, 0, ...area);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  };

  // #if pixels
  const head = "#version 300 es\nprecision highp float;precision highp int;uniform uvec4 parameters[1];uniform highp ";
  const checkSides = (...sides) => {
    if (Math.max(...sides) > side) fail(`an image's side is past this GPU's limit of ${side}`, RangeError);
  };
  let packer, presenter, staging;
  // #end

  return {
    device: gl,
    row: rowTexels * 16,
    limit: Math.min(rowTexels * 16 * side, 2 ** 30),
    lost: () => lost ?? (gl.isContextLost() && "the browser took it away"),
    compile,
    finish,
    submit: () => gl.flush(),
    allocate(size) {
      const texture = create();
      gl.texStorage2D(TEXTURE_2D, 1, gl.RGBA32UI, ...areaOf(size / 16));
      return texture;
    },
    free: (memory) => gl.deleteTexture(memory.handle),
    write(memory, words, offset) {
      gl.bindTexture(TEXTURE_2D, memory.handle);
      const y = offset / 16 / rowTexels;
      gl.texSubImage2D(TEXTURE_2D, 0, 0, y, ...areaOf(words.length / 4), RGBA_INTEGER, UNSIGNED_INT, words);
    },
    launch(i, pipeline, memories, x, y, parameters, cleared) {
      for (const memory of cleared) attach(memory), gl.clearBufferuiv(gl.COLOR, 0, [0, 0, 0, 0]);
      draw(pipeline, memories, areaOf(x), parameters);
    },
    async read(memory, bytes) {
      const [width, height] = areaOf(Math.ceil(bytes / 16) || 1);
      const copy = gl.createBuffer();
      gl.bindBuffer(PIXEL_PACK_BUFFER, copy);
      gl.bufferData(PIXEL_PACK_BUFFER, width * height * 16, gl.STREAM_READ);
      attach(memory);
      gl.readPixels(0, 0, width, height, RGBA_INTEGER, UNSIGNED_INT, 0);
      await finish();
      const result = new Uint8Array(bytes);
      gl.bindBuffer(PIXEL_PACK_BUFFER, copy);
      gl.getBufferSubData(PIXEL_PACK_BUFFER, 0, result);
      gl.deleteBuffer(copy);
      return result.buffer;
    },
    // #if images
    copyImage(memory, source, width, height) {
      checkSides(width, height);
      // WebGL leaves a bitmap's colours multiplied by alpha, but not a canvas's.
      if (source instanceof ImageBitmap) {
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(source, 0, 0);
        source = context.canvas;
      }
      gl.bindTexture(TEXTURE_2D, (staging ??= create()));
      gl.texImage2D(TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, source);
      packer ??= compile([
        head + "sampler2D t;out uvec4 o;void main(){uvec4 p=parameters[0];uvec2 f=uvec2(gl_FragCoord);for(uint k=0u;k<4u;k++){" +
          "uint i=(f.y*p.y+f.x)*4u+k;uvec4 c=uvec4(texelFetch(t,ivec2(i%p.x,i/p.x),0)*255.+.5);" +
          "o[k]=c.r|c.g<<8|c.b<<16|c.a<<24;}}",
        "t",
      ]);
      draw(packer, [{ handle: staging }, memory], areaOf(memory.size / 16), [width, rowTexels]);
    },
    // #end
    // #if draw
    present(memory, width, height) {
      checkSides(width, height);
      presenter ??= compile([
        head + "usampler2D t;out vec4 o;void main(){uvec4 p=parameters[0];uvec2 f=uvec2(gl_FragCoord);" +
          "uint i=(p.z-1u-f.y)*p.x+f.x;" +
          "o=vec4(texelFetch(t,ivec2(i/4u%p.y,i/4u/p.y),0)[i%4u]*uvec4(1)>>uvec4(0,8,16,24)&255u)/255.;" +
          "o.rgb*=o.a;}",
        "t",
      ]);
      resize(gl.canvas, width, height);
      draw(presenter, [memory], [width, height], [width, rowTexels, height]);
      return gl.canvas;
    },
    // #end
    dispose() {
      for (const program of programs) gl.deleteProgram(program);
      if (!shared) gl.getExtension("WEBGL_lose_context")?.loseContext();
    },
  };
};
