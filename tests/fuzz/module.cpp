// Validates any bytes as a SPIR-V module, and reflects its interface.
#include "tensel/module.h"

#include "fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensel;
  return fuzz::unless_refused([&] { (void)SpirvModule(std::as_bytes(std::span(data, size))).bindings(); });
}
