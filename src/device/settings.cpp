// Settings from the environment.
#include "device/settings.h"

#include <cstdlib>
#include <optional>

namespace tensel::device {
namespace {

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

bool is_on(const char* name) { return !variable(name).value_or("").empty() && variable(name) != "0"; }

std::string cache_folder() {
  if (const auto chosen = variable("TENSEL_CACHE_DIR")) return *chosen;
  if (const auto caches = variable("XDG_CACHE_HOME"); caches && !caches->empty()) return *caches + "/tensel";
  const auto home = variable("HOME");
  return home && !home->empty() ? *home + "/.cache/tensel" : "";
}

}  // namespace

const Settings& settings() {
  static const auto* const read =
      new Settings{variable("TENSEL_DEVICE").value_or(""), cache_folder(), is_on("TENSEL_VALIDATE"),
                   is_on("TENSEL_MINIMAL"), is_on("TENSEL_TEST_LARGE")};
  return *read;
}

Target minimal_target(const Target& real) {
  Target target = real.gathers() ? minimal_gles_target() : Target();
  target.loop_budget = real.loop_budget;
  target.exact_division = real.exact_division;
  return target;
}

Target with_all_large(Target target) {
  if (target.page_bytes == 0) return target;
  target.max_binding_bytes = 256;
  target.page_bytes = 1024;
  // The pool keeps a record of every page.
  target.max_paged_bytes = i64{1} << 28;
  target.narrow_elements = 100;
  return target;
}

}  // namespace tensel::device
