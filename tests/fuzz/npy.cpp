// Reads any bytes as a .npy file.
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "fuzz/fuzz.h"
#include "tensel/files.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensel;
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("array", 0));
  const auto bytes = static_cast<std::streamsize>(size);
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(data), bytes);
  return fuzz::unless_refused([&] {
    const Tensor array = load_npy(path, Device("none"));
    if (array.size() * size_of(array.dtype()) >= bytes)
      throw std::logic_error("the array is larger than its file");
  });
}
