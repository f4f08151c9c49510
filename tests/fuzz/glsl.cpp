// Lifts any text as a user's kernel, then plans it and emits it, which validates the IR.
#include "fuzz/fuzz.h"
#include "tensel/tensel.h"

/// The first byte chooses the call: its low two bits are the rank, and the next two ask for the tiled and the
/// packed form.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensel;
  if (size == 0) return 0;
  const Shape shape(data[0] & 3, 6);
  const bool is_tiled = (data[0] & 4) != 0;
  const bool is_packed = (data[0] & 8) != 0;
  return fuzz::unless_refused([&] {
    const Kernel kernel({reinterpret_cast<const char*>(data + 1), size - 1},
                        {{"A", "B"}, {{"gain", "float"}}, is_packed, is_packed});
    const Tensor x = zeros(shape, DType::float32, Device("none"));
    const std::vector<std::byte> bytes(x.size() * sizeof(float));
    const Tensor stored = from_storage(bytes, shape, x.dtype(), {}, x.device());
    KernelCall call{.uniforms = {{"gain", {2.0}}}};
    if (is_tiled) call.groups = Shape{2};
    for (const KernelReport& report : explain(kernel({stored, x}, call)).kernels) report.source("spirv");
  });
}
