// Profiles for trace viewers.
#pragma once

#include "tensel/model.h"

namespace tensel {

/// Writes the Trace Event JSON that Perfetto opens: a slice for each kernel, in the order of their launches.
/// Each was timed alone, so they lie end to end. Throws OSError.
void save_trace(const std::filesystem::path& path, const ModelProfile& profile);

}  // namespace tensel
