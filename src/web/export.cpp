// Checks an export's options, takes it through its steps, and writes the files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"
#include "core/files.h"
#include "emit/browser.h"
#include "tensor/capture.h"
#include "web/cover.h"
#include "web/interface.h"
#include "web/plans.h"
#include "web/sizes.h"

namespace tensel {
namespace {

namespace fs = std::filesystem;
using namespace web;

struct Backend {
  std::string_view name;
  Target target;
  std::string_view script;
  std::vector<Variant> variants;
};

Backend backend_named(std::string_view name) {
  if (name == "webgpu") return {name, webgpu_target(), webgpu_js};
  if (name == "webgl2") return {name, webgl2_target(), webgl2_js};
  fail<ValueError>("export_web: there is no back end '{}'; choose 'webgpu' or 'webgl2'", name);
}

void check_distinct(std::string_view what, const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) fail<ValueError>("export_web: '{}' names two {}", name, what);
  }
}

/// With no negative axes.
std::vector<WebInput> checked(std::vector<WebInput> inputs) {
  std::vector<std::string> names;
  for (WebInput& input : inputs) {
    names.push_back(input.name);
    if (input.dtype == DType::float64)
      fail<TypeError>("export_web: browsers have no float64; cast the input {} to float32", input.name);
    if ((input.values.least || input.values.most) && !(input.shape.empty() && is_integer(input.dtype)))
      fail<ValueError>("export_web: {} is not an integer scalar, so its values have no range", input.name);
    for (const auto& [axis, range] : std::exchange(input.dynamic, {}))
      input.dynamic[normalize_axis("export_web", axis, length(input.shape))] = range;
  }
  check_distinct("inputs", names);
  return inputs;
}

std::vector<Output> outputs_of(const Sample& sample, std::vector<std::string> names) {
  const int count = length(sample.output_types);
  if (!names.empty() && length(names) != count)
    fail<ValueError>("export_web: the function has {} outputs, but {} are named", count, names.size());
  while (length(names) < count)
    names.push_back(count == 1 ? "output" : fmt::format("output{}", names.size()));
  check_distinct("outputs", names);
  std::vector<Output> outputs;
  for (int i = 0; i < count; ++i) {
    const Shape& shape = sample.output_shapes[i];
    const DType dtype = sample.output_types[i];
    outputs.push_back({names[i], dtype, dtype == DType::uint8 && shape.size() >= 3 && shape.back() == 4});
  }
  return outputs;
}

/// Gathers what all variants read from outside, and returns the weights end to end, with where each ends.
std::pair<std::vector<std::byte>, Shape> gather_outside(const Signature& signature,
                                                        const std::vector<Backend>& backends,
                                                        Outside& outside) {
  Weights weights;
  std::vector<std::byte> bytes;
  Shape ends{0};
  for (const Backend& backend : backends) {
    for (const Variant& variant : backend.variants) {
      for (const auto& [kind, number, digest] : variant.sample.sources) {
        if (kind == Source::Kind::stream) outside.streams = std::max(outside.streams, number + 1);
        if (kind != Source::Kind::weight || std::ranges::contains(outside.weights, digest)) continue;
        if (!weights.contains(digest))
          Tracer(signature, backend.target).sample(variant.sample.point, &weights);
        if (!weights.contains(digest))
          throw ValueError("export_web: a captured tensor changed during the export");
        outside.weights.push_back(digest);
        outside.largest_weight = std::max(outside.largest_weight, std::ssize(weights.at(digest)));
        bytes.append_range(std::exchange(weights.at(digest), {}));
        ends.push_back(std::ssize(bytes));
      }
    }
  }
  return {std::move(bytes), std::move(ends)};
}

}  // namespace

Device default_export_device() {
  try {
    return default_device();
  } catch (const DeviceError&) {
    return Device("none");
  }
}

std::vector<fs::path> export_web(const Function& function, const fs::path& folder,
                                 const std::vector<WebInput>& inputs, const WebOptions& options) {
  if (Captures::current_trace() != 0) throw ValueError("export_web: call it outside the compiled function");
  if (options.name.empty() || options.name.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos)
    fail<ValueError>("export_web: the name '{}' must be a file's, without a folder", options.name);
  if (options.backends.empty()) throw ValueError("export_web: name at least one back end");
  check_distinct("back ends", options.backends);
  std::vector<Backend> backends;
  std::vector<Target> targets;
  for (const std::string& name : options.backends)
    targets.push_back(backends.emplace_back(backend_named(name)).target);

  Signature signature{function, options.device ? *options.device : default_export_device(), checked(inputs),
                      options.branches_on_sizes, options.size_steps};
  find_sizes(signature, targets);
  for (Backend& backend : backends) backend.target.for_many_sizes = !signature.sizes.empty();
  const std::vector<Output> outputs =
      outputs_of(Tracer(signature, targets.front()).sample(signature.example()), options.outputs);
  for (Backend& backend : backends) {
    Tracer tracer(signature, backend.target);
    backend.variants = cover(tracer);
    for (const Variant& variant : backend.variants) {
      if (std::ranges::equal(variant.sample.output_types, outputs, {}, {}, &Output::dtype)) continue;
      fail<ValueError>(
          "export_web: at {}, the function's outputs differ from the example's in number or type",
          signature.describe(variant.sample.point));
    }
  }

  Outside outside{length(inputs)};
  auto [weights, ends] = gather_outside(signature, backends, outside);
  Features features;
  if (!weights.empty()) features.insert("weights");
  if (outside.streams > 0) features.insert("random");
  std::string module = fmt::format("let backends={{}},spec={{name:{},{}", quote(options.name),
                                   write_interface(signature, outputs, features));
  if (!weights.empty()) {
    // The file ends in a mark of its content, as a page's cache may pair a module with older weights.
    const std::array mark{static_cast<u32>(digest_of(weights).low)};
    module += fmt::format(",weights:[{}],mark:{}", fmt::join(ends, ","), mark[0]);
    weights.append_range(std::as_bytes(std::span(mark)));
  }
  if (outside.streams > 0) module += fmt::format(",streams:{}", outside.streams);
  for (const Backend& backend : backends) {
    try {
      module +=
          fmt::format(",\n{}:{}", backend.name,
                      write_plans(backend.variants, signature.example(), backend.target, outside, features));
    } catch (const ValueError& error) {
      fail<ValueError>("export_web, for the back end '{}': {}", backend.name, error.what());
    } catch (const DeviceError& error) {
      fail<ValueError>("export_web: leave '{}' out of the back ends. {}", backend.name, error.what());
    }
  }
  module += "};";
  std::string runtime(names_js);
  for (const Backend& backend : backends) runtime += backend.script;
  module += fmt::format("\n{}\n", compact(runtime.append(program_js), features));
  const std::string declarations = write_declarations(signature, outputs, options.backends);

  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail<OSError>("cannot make the folder '{}': {}", folder.string(), error.message());
  std::vector<fs::path> paths;
  const auto write = [&](const char* extension, std::span<const std::byte> bytes) {
    write_file(paths.emplace_back(folder / (options.name + extension)), {bytes});
  };
  write(".js", std::as_bytes(std::span(module)));
  write(".d.ts", std::as_bytes(std::span(declarations)));
  if (!weights.empty()) write(".bin", weights);
  return paths;
}

std::vector<fs::path> export_web(const CompiledFunction& function, const fs::path& folder,
                                 std::vector<WebInput> inputs, const WebOptions& options) {
  for (const auto& [position, axes] : function.dynamic_axes()) {
    if (position < 0 || position >= length(inputs))
      fail<ValueError>("export_web: dynamic names argument {}, but there are {} inputs", position,
                       inputs.size());
    inputs[position] = checked({inputs[position]}).front();
    for (const int axis : axes)
      inputs[position].dynamic.try_emplace(
          normalize_axis("export_web", axis, length(inputs[position].shape)));
  }
  return export_web(Function(function), folder, inputs, options);
}

}  // namespace tensel
