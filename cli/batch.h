// Many pictures in one command: where each result goes, and the work on all cores.
#pragma once

#include "command.h"

namespace tensel::cli {

/// Pairs each picture with a file of its name in `folder`, with `extension` unless that is empty. An input
/// that is a folder stands for the pictures in it. Throws if a result would replace an input or another
/// result.
std::vector<Files> pair_with_outputs(const std::vector<std::string>& inputs,
                                     const std::filesystem::path& folder, const std::string& extension);

/// Whether the name ends as a PNG's or a JPEG's does.
bool names_picture(const std::filesystem::path& path);

/// Runs a new job for each pair, several at once. Reports each failure, and throws after the rest are done.
/// `prepare` runs while the first inputs are read; if it throws, nothing is written.
void run_all(const std::vector<Files>& pairs, const std::function<void()>& prepare,
             const std::function<Job()>& make_job);

}  // namespace tensel::cli
