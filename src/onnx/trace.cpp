// A model's profile in the Trace Event format.
#include "tensel/trace.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/files.h"

namespace tensel {

void save_trace(const std::filesystem::path& path, const ModelProfile& profile) {
  using Json = nlohmann::ordered_json;
  Json events = Json::array();
  events.push_back(
      {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", 1}, {"args", {{"name", "kernels"}}}});
  // The format has microseconds and a viewer keeps nanoseconds. Counted in those, no slice overlaps the next.
  double start_ns = 0;
  for (const ModelKernel& launch : profile.kernels) {
    const double ns = std::round(launch.ms * 1e6);
    events.push_back({{"name", launch.kernel.name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", start_ns / 1e3},
                      {"dur", ns / 1e3},
                      {"args",
                       {{"nodes", launch.nodes},
                        {"result", launch.result},
                        {"workgroups", launch.kernel.workgroups},
                        {"workgroup_size", launch.kernel.workgroup_size}}}});
    start_ns += ns;
  }
  // A node's name need not be UTF-8.
  const std::string text = Json{{"traceEvents", events}}.dump(1, ' ', false, Json::error_handler_t::replace);
  write_file(path, {std::as_bytes(std::span(text))});
}

}  // namespace tensel
