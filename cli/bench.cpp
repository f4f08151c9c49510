// tensel bench: the main kernels against a plain copy, each checked on the host.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <random>

#include "json.h"
#include "model.h"
#include "progress.h"

namespace tensel::cli {
namespace {

using i64 = std::int64_t;

// A GPU needs far more than its caches hold, and a software driver should finish in seconds.
constexpr i64 gpu_bytes = i64{256} << 20;
constexpr i64 software_bytes = i64{8} << 20;
constexpr auto row_format = "{:<26}{:<26}{:>9}{:>9}{:>9}\n";

struct Row {
  std::string operation;
  DType dtype;
  Shape shape;
  double ms;
  double gigabytes_per_second;
  double share_of_copy;
};

using Report = std::function<void(const Row&)>;

void print_row(const Row& row) {
  fmt::print(row_format, row.operation,
             fmt::format("{} [{}]", name_of(row.dtype), fmt::join(row.shape, ", ")),
             fmt::format("{:.3f}", row.ms), fmt::format("{:.1f}", row.gigabytes_per_second),
             fmt::format("{:.0f}%", 100 * row.share_of_copy));
}

Json row_as_json(const Row& row) {
  return {{"operation", row.operation},
          {"dtype", name_of(row.dtype)},
          {"shape", row.shape},
          {"ms", row.ms},
          {"gigabytes_per_second", row.gigabytes_per_second},
          {"share_of_copy", row.share_of_copy}};
}

/// Reports a row for each operation on a tensor of `T`. The first is the copy that the others are compared
/// with.
template <class T>
class Rows {
 public:
  explicit Rows(Report report) : report_(std::move(report)) {}

  /// `is_right` judges the element at each position of the result's storage, in order.
  void add(const std::string& name, const Tensor& input,
           const std::function<Tensor(const Tensor&)>& operation,
           const std::function<bool(i64 position, T element)>& is_right) {
    std::optional<Progress> progress(std::in_place, "timing " + name);
    const CompiledFunction function = compile([&](const Tensors& x) { return Tensors{operation(x[0])}; });
    result_.resize(input.size());
    function(input).read_storage(std::as_writable_bytes(std::span(result_)));
    for (i64 i = 0; i < input.size(); ++i) {
      if (!is_right(i, result_[i])) throw Error(fmt::format("bench: {} is wrong at element {}", name, i));
    }
    const double ms =
        benchmark([&] { return function(Tensors{input}); }, benchmark_options(input.device())).median_ms;
    if (copy_ms_ == 0) copy_ms_ = ms;
    const auto bytes_moved = static_cast<double>(2 * input.storage_size());
    progress.reset();
    report_({name, input.dtype(), input.shape(), ms, bytes_moved / ms / 1e6, copy_ms_ / ms});
  }

 private:
  Report report_;
  std::vector<T> result_;
  double copy_ms_ = 0;
};

template <class T>
std::vector<T> random_integers(i64 count, int least, int most) {
  std::minstd_rand generator;
  std::uniform_int_distribution<int> distribution(least, most);
  std::vector<T> elements(count);
  std::ranges::generate(elements, [&] { return static_cast<T>(distribution(generator)); });
  return elements;
}

void bench_arrays(i64 bytes, const Report& report) {
  constexpr i64 side = 512;
  constexpr i64 plane = side * side;
  // A multiple of 4, so that pack4 adds no padding.
  const i64 planes = bytes / (16 * plane) * 4;
  // Small integers around zero: their sums are exact in any order.
  const std::vector<float> a = random_integers<float>(planes * plane, -100, 100);
  const Tensor x = asarray(a, {planes, side, side});
  const Tensor packed = to_layout(x, Layout::pack4());
  eval(packed);

  Rows<float> rows(report);
  const auto unchanged = [&](i64 i, float value) { return value == a[i]; };
  rows.add("copy", x, copy, unchanged);
  rows.add(
      "pack4", x, [](const Tensor& t) { return to_layout(t, Layout::pack4()); },
      [&](i64 i, float value) { return value == a[(i / (4 * plane) * 4 + i % 4) * plane + i / 4 % plane]; });
  rows.add("unpack4", packed, [](const Tensor& t) { return to_layout(t, Layout::row_major()); }, unchanged);
  rows.add(
      "permute 0,2,1", x, [](const Tensor& t) { return permute_dims(t, {0, 2, 1}); },
      [&](i64 i, float value) { return value == a[i / plane * plane + i % side * side + i / side % side]; });
  rows.add(
      "permute 2,0,1 from pack4", packed, [](const Tensor& t) { return permute_dims(t, {2, 0, 1}); },
      [&](i64 i, float value) { return value == a[i % (planes * side) * side + i / (planes * side)]; });

  const auto add_cumsum = [&](const std::string& name, std::optional<int> axis, i64 extent, i64 stride) {
    std::vector<float> sums(stride);
    rows.add(
        name, x, [&](const Tensor& t) { return cumsum(t, axis); },
        [&](i64 i, float value) {
          float& sum = sums[i % stride];
          sum = a[i] + (i / stride % extent == 0 ? 0 : sum);
          return value == sum;
        });
  };
  add_cumsum("cumsum, flat", {}, x.size(), 1);
  add_cumsum("cumsum, axis 0", 0, planes, plane);
  add_cumsum("cumsum, axis 2", 2, side, 1);
}

void bench_pictures(i64 height, i64 width, const Report& report) {
  // Checking every window directly would take minutes. A prime step reaches all channels and columns.
  constexpr i64 check_every = 4099;
  const auto a = random_integers<std::uint8_t>(height * width * 4, 0, 255);
  const Tensor picture = asarray(a, {height, width, 4});

  Rows<std::uint8_t> rows(report);
  rows.add("copy", picture, copy, [&](i64 i, std::uint8_t value) { return value == a[i]; });
  const auto add_blur = [&](int radius, bool alpha) {
    const auto mean_at = [&](i64 y, i64 x, i64 channel) {
      double sum = 0;
      double weights = 0;
      for (i64 v = y - radius; v <= y + radius; ++v) {
        for (i64 u = x - radius; u <= x + radius; ++u) {
          const i64 pixel =
              4 * (std::clamp<i64>(v, 0, height - 1) * width + std::clamp<i64>(u, 0, width - 1));
          const double weight = alpha && channel < 3 ? a[pixel + 3] : 1;
          sum += weight * a[pixel + channel];
          weights += weight;
        }
      }
      return sum / weights;
    };
    rows.add(
        fmt::format("blur, radius {}{}", radius, alpha ? ", alpha" : ""), picture,
        [&](const Tensor& t) { return image::box_blur(t, radius, alpha); },
        [&](i64 i, std::uint8_t value) {
          return i % check_every != 0 ||
                 std::abs(value - mean_at(i / 4 / width, i / 4 % width, i % 4)) <= 0.5;
        });
  };
  add_blur(7, false);
  add_blur(7, true);
  add_blur(100, false);
}

void bench_kernels(const Report& report) {
  const Device device = default_device();
  const bool software = device.is_software();
  note_software(device);
  bench_arrays(std::min(software ? software_bytes : gpu_bytes, device.max_buffer_bytes()), report);
  bench_pictures(software ? 720 : 2160, software ? 1280 : 3840, report);
}

}  // namespace

void define_bench(CLI::App& command) {
  const auto path = std::make_shared<std::string>();
  const auto arguments = std::make_shared<ModelArguments>();
  CLI::Option* model = command.add_option("model", *path, "An ONNX file to time instead")->type_name("FILE");
  arguments->add_to(command);
  for (const char* option : {"--input", "--precision"}) command.get_option(option)->needs(model);
  command.callback([=, wants_json = add_json_flag(command)] {
    if (model->count() > 0) return bench_model(*path, *arguments, wants_json());
    if (wants_json()) {
      Json rows = Json::array();
      bench_kernels([&](const Row& row) { rows.push_back(row_as_json(row)); });
      return print_json({{"device", as_json(default_device())}, {"rows", rows}});
    }
    fmt::print("{} ({})\n", default_device().name(), default_device().id());
    fmt::print(row_format, "operation", "input", "ms", "GB/s", "of copy");
    bench_kernels(print_row);
    fmt::print("The results agree with the host's.\n");
  });
}

}  // namespace tensel::cli
