// The cases as TF.js's users write them. Each takes the inputs, and gives the call that is timed.

/** With zeros past the edges, which saves TF.js the passes that clamping would take. */
const blur = (image) => {
  const width = 15;
  const across = tf.fill([1, width, 4, 1], 1 / width);
  const down = tf.fill([width, 1, 4, 1], 1 / width);
  return () => tf.depthwiseConv2d(tf.depthwiseConv2d(image, across, 1, "same"), down, 1, "same");
};

export const programs = {
  unpack(x) {
    const backend = tf.backend();
    if (backend.packTensor) {
      const packed = backend.packTensor(x);
      return () => tf.engine().makeTensorFromTensorInfo(backend.unpackTensor(packed));
    }
    // The WebGPU back end has no layouts, so there the blocks are axes.
    const [height, width] = x.shape;
    const packed = tf.transpose(tf.reshape(x, [height / 2, 2, width / 2, 2]), [0, 2, 1, 3]);
    return () => tf.transpose(packed, [0, 2, 1, 3]);
  },
  transpose: (x) => () => tf.transpose(x),
  permute: (x) => () => tf.transpose(x, [2, 0, 1]),
  cumsum: (x) => () => tf.cumsum(x),
  "cumsum columns": (x) => () => tf.cumsum(x, 0),
  "blur float32": blur,
  "blur uint8": blur,
  broadcast: (x, row, column) => () => tf.add(tf.mul(x, row), column),
  "arithmetic chain": (a, b) => () => tf.div(tf.abs(tf.sub(tf.relu(tf.add(tf.mul(a, b), 1)), a)), 4),
  "relu transpose cumsum": (a, b, c) => () => tf.cumsum(tf.transpose(tf.relu(tf.add(tf.mul(a, b), c))), 1),
  sum: (x) => () => tf.sum(x),
  "sum rows": (x) => () => tf.sum(x, 1),
  softmax: (x) => () => tf.softmax(x),
  resize: (image) => () => tf.image.resizeBilinear(image, [image.shape[0] * 2, image.shape[1] * 2], false, true),
};
