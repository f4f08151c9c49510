// Results for other programs to read.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "command.h"

namespace tensel::cli {

using Json = nlohmann::ordered_json;

inline Json as_json(const Device& device) {
  return {{"id", device.id()},
          {"name", device.name()},
          {"is_software", device.is_software()},
          {"max_buffer_bytes", device.max_buffer_bytes()},
          {"float64", device.supports(DType::float64)},
          {"is_default", device == default_device()}};
}

/// A name from a file need not be UTF-8.
inline void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tensel::cli
