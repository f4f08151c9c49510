// tensel devices: the devices, best first.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "json.h"

namespace tensel::cli {

void define_devices(CLI::App& command) {
  command.callback([wants_json = add_json_flag(command)] {
    const Device chosen = default_device();
    if (wants_json()) {
      Json all = Json::array();
      for (const Device& device : devices()) all.push_back(as_json(device));
      return print_json({{"devices", all}});
    }
    for (const Device& device : devices()) {
      fmt::print("{}  {}: {}, tensors up to {} MiB{}{}\n", device.id(), device.name(),
                 device.is_software() ? "software driver" : "GPU", device.max_buffer_bytes() >> 20,
                 device.supports(DType::float64) ? ", float64" : "", device == chosen ? " (default)" : "");
    }
  });
}

}  // namespace tensel::cli
