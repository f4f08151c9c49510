// Many pictures in one command.
#include "batch.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <thread>

#include "progress.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;

// Each holds a picture or two in memory, and more than this wait for the device anyway.
constexpr unsigned most_workers = 32;

/// Hidden files are left out, as by a shell's `*`. Some are a Mac's notes on the picture of the same name.
std::vector<fs::path> pictures_in(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && names_picture(entry.path()) && !entry.is_directory()) found.push_back(entry.path());
  }
  if (found.empty())
    throw ValueError(fmt::format("the folder '{}' has no PNG or JPEG pictures", folder.string()));
  std::ranges::sort(found);
  return found;
}

/// The same for every name and link of a file; nothing if there is no such file.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(std::pair(status.st_dev, status.st_ino))
                                          : std::nullopt;
}

void check_nothing_is_lost(const std::vector<Files>& pairs) {
  std::map<std::pair<dev_t, ino_t>, std::string> inputs;
  for (const Files& files : pairs) {
    if (const auto identity = identity_of(files.input)) inputs.emplace(*identity, files.input);
  }
  std::map<std::string, std::string> sources;
  for (const auto& [input, output] : pairs) {
    if (const auto identity = identity_of(output); identity && inputs.contains(*identity)) {
      throw ValueError(fmt::format("'{}' would replace the input '{}'; choose another folder", output,
                                   inputs.at(*identity)));
    }
    // Many file systems, such as those of memory cards, ignore case.
    const auto [earlier, added] =
        sources.emplace(CLI::detail::to_lower(fs::weakly_canonical(output).string()), input);
    if (!added) {
      throw ValueError(fmt::format("'{}' and '{}' would both be written to '{}'; give them separate folders",
                                   earlier->second, input, output));
    }
  }
}

/// The cause of a failure, with a name that tells which file it was; empty after a success.
std::string attempt(const Files& files, const Job& job, const std::shared_future<void>& opened) {
  std::string cause;
  try {
    const Tensor input = job.read(files.input);
    opened.get();
    job.write(files.output, job.compute(input));
    return {};
  } catch (const std::bad_alloc&) {
    cause = "the host is out of memory";
  } catch (const std::exception& error) {
    cause = error.what();
  }
  return cause.contains(files.input) ? cause : files.input + ": " + cause;
}

}  // namespace

bool names_picture(const fs::path& path) {
  const std::string extension = CLI::detail::to_lower(path.extension().string());
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

std::vector<Files> pair_with_outputs(const std::vector<std::string>& inputs, const fs::path& folder,
                                     const std::string& extension) {
  std::vector<Files> pairs;
  for (const std::string& given : inputs) {
    std::error_code unreadable;
    for (const fs::path& input :
         fs::is_directory(given, unreadable) ? pictures_in(given) : std::vector<fs::path>{given}) {
      fs::path output = folder / input.filename();
      if (!extension.empty()) output.replace_extension(extension);
      pairs.push_back({input.string(), output.string()});
    }
  }
  check_nothing_is_lost(pairs);
  return pairs;
}

void run_all(const std::vector<Files>& pairs, const std::function<void()>& prepare,
             const std::function<Job()>& make_job) {
  const auto began = std::chrono::steady_clock::now();
  // The first pictures are decoded while the device opens.
  const std::shared_future<void> opened = std::async(std::launch::async, [&] {
    default_device().ping();
    prepare();
  });
  std::atomic<std::size_t> failures = 0;
  {
    Progress progress("pictures", pairs.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&, opened] {
      for (std::size_t i = next++; i < pairs.size(); i = next++) {
        const std::string error = attempt(pairs[i], make_job(), opened);
        // A device that did not open, or a bad option, is one failure, not one for each file.
        opened.get();
        progress.advance(error);
        if (!error.empty()) ++failures;
      }
    };
    std::vector<std::future<void>> workers;
    const unsigned cores = std::clamp(std::thread::hardware_concurrency(), 1U, most_workers);
    while (workers.size() < std::min<std::size_t>(cores, pairs.size()))
      workers.push_back(std::async(std::launch::async, work));
    for (std::future<void>& worker : workers) worker.get();
  }
  const std::size_t failed = failures;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  note_software(default_device());
  fmt::print("wrote {} of {} pictures in {:.2f} s on {}\n", pairs.size() - failed, pairs.size(),
             taken.count(), default_device().name());
  if (failed > 0) throw Error(fmt::format("{} of {} pictures failed", failed, pairs.size()));
}

}  // namespace tensel::cli
