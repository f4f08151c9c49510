// The WebGL2 back end. Memory is an RGBA32UI texture in wrapped rows. A kernel is the source of a fragment
// shader, and for each of its buffers the name of its sampler, or nothing if it is written.

// #define COLOR 6144
// #define COLOR_ATTACHMENT0 36064
// #define COMPLETION_STATUS_KHR 37297
// #define FRAGMENT_SHADER 35632
// #define FRAMEBUFFER 36160
// #define LINK_STATUS 35714
// #define MAX_TEXTURE_SIZE 3379
// #define NEAREST 9728
// #define OUT_OF_MEMORY 1285
// #define PIXEL_PACK_BUFFER 35051
// #define RGBA 6408
// #define RGBA32UI 36208
// #define RGBA_INTEGER 36249
// #define STREAM_READ 35041
// #define SYNC_GPU_COMMANDS_COMPLETE 37143
// #define TEXTURE0 33984
// #define TEXTURE_2D 3553
// #define TEXTURE_MAG_FILTER 10240
// #define TEXTURE_MIN_FILTER 10241
// #define TIMEOUT_EXPIRED 37147
// #define TRIANGLES 4
// #define UNSIGNED_BYTE 5121
// #define UNSIGNED_INT 5125
// #define VERTEX_SHADER 35633

backends.webgl2 = (shared) => {
  const gl = shared ?? new OffscreenCanvas(1, 1).getContext("webgl2", { antialias: false, powerPreference: "high-performance" });
  if (!gl?.texStorage2D) return;
  const rowTexels = spec.webgl2.width;
  const side = gl.getParameter(MAX_TEXTURE_SIZE);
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
    const fence = gl.fenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    await until(() => gl.clientWaitSync(fence, 0, 0) != TIMEOUT_EXPIRED);
    gl.deleteSync(fence);
    const error = gl.getError();
    if (error) lost ??= error == OUT_OF_MEMORY ? "out-of-memory" : error;
  };

  const compile = ([source, ...samplers], waits) => {
    const program = gl.createProgram();
    const cover = "#version 300 es\nvoid main(){gl_Position=vec4(gl_VertexID%2*4-1,gl_VertexID/2*4-1,0,1);}";
    [cover, source].forEach((text, i) => {
      const shader = gl.createShader(i ? FRAGMENT_SHADER : VERTEX_SHADER);
      gl.shaderSource(shader, text);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      gl.deleteShader(shader);
    });
    gl.linkProgram(program);
    programs.push(program);
    const linked = () => {
      if (!gl.getProgramParameter(program, LINK_STATUS))
        fail("a shader failed: " + gl.getProgramInfoLog(program));
      gl.useProgram(program);
      samplers.forEach((name, unit) => name && gl.uniform1i(gl.getUniformLocation(program, name), unit));
      return { program, samplers, uniform: gl.getUniformLocation(program, "p") };
    };
    const compiled = () => !parallel || gl.getProgramParameter(program, COMPLETION_STATUS_KHR);
    return waits ? until(compiled).then(linked) : linked();
  };

  const create = () => {
    const texture = gl.createTexture();
    gl.bindTexture(TEXTURE_2D, texture);
    // An integer texture with any other filter reads as zeros.
    for (const filter of [TEXTURE_MIN_FILTER, TEXTURE_MAG_FILTER]) gl.texParameteri(TEXTURE_2D, filter, NEAREST);
    return texture;
  };
  /** With no memory, draws go to the canvas. */
  const attach = (memory, ...others) => {
    gl.bindFramebuffer(FRAMEBUFFER, memory ? framebuffer : null);
    if (memory) gl.framebufferTexture2D(FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, memory.handle, 0);
    // #if attachments
    if (!memory) return;
    for (let i = 1; i < 4; i++)
      gl.framebufferTexture2D(FRAMEBUFFER, COLOR_ATTACHMENT0 + i, TEXTURE_2D, others[i - 1]?.handle, 0);
    gl.drawBuffers([memory, ...others].map((memory, i) => COLOR_ATTACHMENT0 + i));
    // #end
  };
  const draw = (pipeline, memories, area, parameters) => {
    const outputs = [];
    gl.useProgram(pipeline.program);
    if (parameters.length && pipeline.parameters != parameters)
      gl.uniform4uiv(pipeline.uniform, (pipeline.parameters = parameters));
    memories.forEach((memory, unit) => {
      if (!pipeline.samplers[unit]) return outputs.push(memory);
      gl.activeTexture(TEXTURE0 + unit);
      gl.bindTexture(TEXTURE_2D, memory.handle);
    });
    attach(...outputs);
    gl.viewport(0, 0, ...area);
    gl.drawArrays(TRIANGLES, 0, 3);
  };

  const head = "#version 300 es\nprecision highp float;precision highp int;uniform uvec4 p;uniform highp ";
  const start = "void main(){uvec2 f=uvec2(gl_FragCoord);";
  let wrapper;
  // #if pixels
  let packer, presenter, staging;
  // #end

  return {
    device: gl,
    side,
    row: rowTexels * 16,
    limit: Math.min(rowTexels * 16 * side, 2 ** 30),
    lost: () => lost ?? (gl.isContextLost() && "reset"),
    compile,
    finish,
    // A flush for each run would cost more than a small draw. Reading and waiting flush.
    submit() {},
    allocate(size) {
      const texture = create();
      gl.texStorage2D(TEXTURE_2D, 1, RGBA32UI, ...areaOf(size / 16));
      return texture;
    },
    free: (memory) => gl.deleteTexture(memory.handle),
    write(memory, words, offset) {
      gl.bindTexture(TEXTURE_2D, memory.handle);
      const y = offset / 16 / rowTexels;
      gl.texSubImage2D(TEXTURE_2D, 0, 0, y, ...areaOf(words.length / 4), RGBA_INTEGER, UNSIGNED_INT, words);
    },
    launch(i, pipeline, memories, x, y, parameters, cleared) {
      // #if clears
      for (const memory of cleared) attach(memory), gl.clearBufferuiv(COLOR, 0, [0, 0, 0, 0]);
      // #end
      draw(pipeline, memories, areaOf(x), parameters);
    },
    rewrap(source, memory) {
      wrapper ??= compile([
        head + "usampler2D t;out uvec4 o;" + start + "uint i=f.y*p.y+f.x;o=texelFetch(t,ivec2(i%p.x,i/p.x),0);}",
        "t",
      ]);
      draw(wrapper, [source, memory], areaOf(memory.size / 16), [source.row / 16, rowTexels, 0, 0]);
      return memory;
    },
    async read(memory, bytes) {
      const [width, height] = areaOf(Math.ceil(bytes / 16) || 1);
      const copy = gl.createBuffer();
      gl.bindBuffer(PIXEL_PACK_BUFFER, copy);
      gl.bufferData(PIXEL_PACK_BUFFER, width * height * 16, STREAM_READ);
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
      // WebGL leaves a bitmap's colours multiplied by alpha, but not a canvas's.
      if (source instanceof ImageBitmap) {
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(source, 0, 0);
        source = context.canvas;
      }
      gl.bindTexture(TEXTURE_2D, (staging ??= create()));
      gl.texImage2D(TEXTURE_2D, 0, RGBA, RGBA, UNSIGNED_BYTE, source);
      packer ??= compile([
        head + "sampler2D t;out uvec4 o;" + start + "for(uint k=0u;k<4u;k++){uint i=(f.y*p.y+f.x)*4u+k;" +
          "uvec4 c=uvec4(texelFetch(t,ivec2(i%p.x,i/p.x),0)*255.+.5);o=uvec4(o.yzw,c.r|c.g<<8|c.b<<16|c.a<<24);}}",
        "t",
      ]);
      draw(packer, [{ handle: staging }, memory], areaOf(memory.size / 16), [width, rowTexels, height, 0]);
    },
    // #end
    // #if draw
    present(memory, width, height) {
      presenter ??= compile([
        head + "usampler2D t;out vec4 o;" + start + "uint i=(p.z-1u-f.y)*p.x+f.x;" +
          "o=vec4(uvec4(texelFetch(t,ivec2(i/4u%p.y,i/4u/p.y),0)[i%4u])>>uvec4(0,8,16,24)&255u)/255.;o.rgb*=o.a;}",
        "t",
      ]);
      resize(gl.canvas, width, height);
      draw(presenter, [memory], [width, height], [width, rowTexels, height, 0]);
      return gl.canvas;
    },
    // #end
    dispose() {
      for (const program of programs) gl.deleteProgram(program);
      if (!shared) gl.getExtension("WEBGL_lose_context")?.loseContext();
    },
  };
};
