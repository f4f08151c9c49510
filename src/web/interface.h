// What an exported program takes and gives, as the runtime checks it and as TypeScript declares it.
#pragma once

#include "web/general.h"
#include "web/runtime.h"

namespace tensel::web {

struct Output {
  std::string name;
  DType dtype = DType::float32;
  /// Whether it is uint8 [height, width, 4], so that a canvas can show it.
  bool is_picture = false;
};

/// The properties `inputs`, `outputs` and `sizes` of the runtime's `spec`. Adds to `features`.
std::string write_interface(const Signature& signature, const std::vector<Output>& outputs,
                            Features& features);

std::string write_declarations(const Signature& signature, const std::vector<Output>& outputs,
                               const std::vector<std::string>& backends);

}  // namespace tensel::web
