// Validates any bytes as a SPIR-V module, and reflects its interface.
#include "tensel/module.h"

#include <cstring>
#include <random>

#include "fuzz/fuzz.h"

/// Mostly sets one word to a small number, such as an id, or to a power of two. Other changes rarely
/// validate.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  if (seed % 4 == 0 || size < 4) return LLVMFuzzerMutate(data, size, most);
  std::minstd_rand random(seed);
  const std::uint32_t word =
      random() % 4 != 0 ? random() % 64 : (std::uint64_t{1} << random() % 33) - random() % 2;
  std::memcpy(data + random() % (size / 4) * 4, &word, 4);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensel;
  return fuzz::unless_refused([&] { (void)SpirvModule(std::as_bytes(std::span(data, size))).bindings(); });
}
