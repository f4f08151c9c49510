// What the subcommands share.
#include "command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <chrono>
#include <future>

#include "progress.h"

namespace tensel::cli {

void add_files(CLI::App& command, Files& files, const std::string& description) {
  command.add_option("input", files.input, description + " to read")->required()->type_name("FILE");
  command.add_option("-o,--output", files.output, description + " to write; it may be the input")
      ->required()
      ->type_name("FILE");
}

std::function<bool()> add_json_flag(CLI::App& command) {
  const CLI::Option* flag = command.add_flag("--json")->description("Print JSON instead of a table");
  return [flag] { return flag->as<bool>(); };
}

int integer_from(const std::string& text) {
  std::int32_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::result_out_of_range) throw CLI::ValidationError(text + " is out of range");
  if (error != std::errc() || stop != end) throw CLI::ValidationError("'" + text + "' is not a whole number");
  return value;
}

std::string decimal(const std::string& text) { return std::to_string(integer_from(text)); }

Shape shape_from(const std::string& text) {
  Shape shape;
  for (const std::string& extent : CLI::detail::split(text, ',')) shape.push_back(integer_from(extent));
  return shape;
}

void run(const Files& files, const Job& job) {
  auto lap_ms = [last = std::chrono::steady_clock::now()]() mutable {
    const auto began = std::exchange(last, std::chrono::steady_clock::now());
    return std::chrono::duration<double, std::milli>(last - began).count();
  };
  std::optional<Progress> progress(std::in_place, "working");
  // Opening a GPU takes about as long as decoding a photo, so they overlap.
  auto opening = std::async(std::launch::async, [device = default_device()] { device.ping(); });
  const Tensor input = job.read(files.input);
  opening.get();
  const double read_ms = lap_ms();
  const Tensor result = job.compute(input);
  eval(result);
  synchronize();
  const double compute_ms = lap_ms();
  job.write(files.output, result);
  const double write_ms = lap_ms();
  progress.reset();

  note_software(result.device());
  report_written(files.output, result);
  fmt::print("  open and read {:.1f} ms, compile and run {:.1f} ms, write {:.1f} ms\n", read_ms, compute_ms,
             write_ms);
}

void report_written(const std::filesystem::path& path, const Tensor& tensor) {
  fmt::print("{}: {} [{}] on {}\n", path.string(), name_of(tensor.dtype()), fmt::join(tensor.shape(), ", "),
             tensor.device().name());
}

BenchmarkOptions benchmark_options(const Device& device) {
  return device.is_software() ? BenchmarkOptions{.warm_up_ms = 0} : BenchmarkOptions();
}

void report_error(const std::string& message) {
  std::fputs(("tensel: error: " + message + "\n").c_str(), stderr);
}

void note_software(const Device& device) {
  if (!device.is_software()) return;
  fmt::print(stderr,
             "tensel: note: {} is a software driver, so the timings are the processor's, not a GPU's\n",
             device.id());
}

}  // namespace tensel::cli
