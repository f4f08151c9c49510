// Lifts any text as a user's kernel, then plans it and emits it, which validates the IR.
#include <algorithm>
#include <random>
#include <sstream>

#include "fuzz/fuzz.h"
#include "tensel/tensel.h"

namespace {

/// Any token of a row can often stand for any other.
constexpr std::array alike{
    "0 1 2 3 -1 31 32 65 2049 2147483647 (-2147483647-1) 0u 4294967295u 0.5 1e39 1.0lf int(gain)",
    "+ - * / % & | ^ << >> < > <= == != && || ^^ ,",
    "= += -= *= /= %= <<= >>= &=",
    "float int uint bool double int64_t uint64_t",
    "vec2 vec3 vec4 ivec2 ivec3 ivec4 uvec3 bvec2 dvec4 mat2 mat3 mat2x3 dmat2",
    "x y z i j v w m xy yx zyx xxxx zero gain",
    "abs sign floor round sqrt sin length normalize isnan findMSB bitCount transpose inverse any getA getB",
    "min max pow mod step dot cross distance reflect atan ldexp frexp modf imod lessThan outerProduct",
    "if while switch",
    "; ;break; ;continue; ;return; ;barrier(); ;for(;gain>getA(1);) ;if(gain>1.0) ;while(gain>getB(0))",
};

}  // namespace

/// Mostly exchanges a token for a like one, because few changes of bytes get past the compiler.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  if (seed % 4 == 0 || size < 2) return LLVMFuzzerMutate(data, size, most);
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  std::istringstream row(alike.at(random() % alike.size()));
  std::vector<std::string> tokens;
  for (std::string token; row >> token;) tokens.push_back(token);
  const auto in_word = [&](std::size_t at) {
    return std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::vector<std::pair<std::size_t, std::size_t>> places;
  for (const std::string& token : tokens) {
    for (std::size_t at = text.find(token, 1); at != std::string::npos; at = text.find(token, at + 1)) {
      if (!in_word(at) || (!in_word(at - 1) && !in_word(at + token.size())))
        places.emplace_back(at, token.size());
    }
  }
  if (places.empty()) return LLVMFuzzerMutate(data, size, most);
  const auto [at, count] = places[random() % places.size()];
  text.replace(at, count, tokens[random() % tokens.size()]);
  return std::copy_n(text.begin(), std::min(text.size(), most), data) - data;
}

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
