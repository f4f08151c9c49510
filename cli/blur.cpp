// tensel blur: box and Gaussian blurs of one picture or many.
#include <CLI/CLI.hpp>

#include "batch.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;

struct BlurOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::string format;
  std::optional<int> radius;
  std::optional<double> sigma;
  std::string edge = "clamp";
  bool no_alpha = false;
  int quality = image::WriteOptions().quality;
};

Job make_job(const BlurOptions& options) {
  const auto writing = std::make_shared<image::WriteOptions>(image::WriteOptions{.quality = options.quality});
  const image::FilterOptions filter{.edge = image::edge_named(options.edge),
                                    .alpha = options.no_alpha ? std::optional(false) : std::nullopt};
  return {
      .read =
          [writing](const auto& path) {
            writing->profile = image::read_profile(path);
            return image::read(path);
          },
      .compute =
          [&options, filter](const Tensor& picture) {
            return options.sigma
                       ? image::gaussian_blur(picture, *options.sigma, filter)
                       : image::box_blur(picture, options.radius.value_or(0), filter.alpha, filter.edge);
          },
      .write = [writing](const auto& path, const Tensor& result) { image::write(path, result, *writing); }};
}

void blur(const BlurOptions& options) {
  if (!options.radius && !options.sigma) throw CLI::RequiredError("--radius or --sigma");
  std::error_code missing;
  const bool to_folder = options.output.ends_with('/') || fs::is_directory(options.output, missing);
  const bool several = options.inputs.size() > 1 || fs::is_directory(options.inputs.front(), missing);
  if (!to_folder && !several) {
    if (!options.format.empty())
      throw CLI::ValidationError("--format is for a folder; a file's extension chooses its format");
    run({options.inputs.front(), options.output}, make_job(options));
    return;
  }
  if (!to_folder && names_picture(options.output))
    throw CLI::ValidationError("with several pictures, --output must be a folder, not '" + options.output +
                               "'");
  if (options.quality < 1 || options.quality > 100)
    throw ValueError("the quality is " + std::to_string(options.quality) + ", not from 1 to 100");
  const std::vector<Files> pairs = pair_with_outputs(options.inputs, options.output, options.format);
  const auto prepare = [&] {
    // Building a blur of one pixel checks the options, so a bad one is reported once.
    make_job(options).compute(zeros({1, 1}, DType::uint8));
    fs::create_directories(options.output);
  };
  run_all(pairs, prepare, [&] { return make_job(options); });
}

}  // namespace

void define_blur(CLI::App& command) {
  const auto options = std::make_shared<BlurOptions>();
  command.add_option("input", options->inputs, "The PNG or JPEG pictures to read, or folders of them")
      ->required()
      ->type_name("PATH");
  command
      .add_option("-o,--output", options->output,
                  "The picture to write, which may be the input; or a folder for the results")
      ->required()
      ->type_name("PATH");
  CLI::Option* radius = command
                            .add_option("-r,--radius", options->radius,
                                        "A box blur: the mean of a square of 2 * radius + 1 pixels")
                            ->transform(decimal);
  command.add_option("-s,--sigma", options->sigma, "A Gaussian blur with this standard deviation, in pixels")
      ->check(CLI::Number)
      ->excludes(radius);
  command.add_option("--edge", options->edge, "What lies past the picture's edges")
      ->check(CLI::IsMember({"clamp", "constant", "wrap", "reflect", "symmetric"}))
      ->capture_default_str();
  command.add_flag("--no-alpha", options->no_alpha,
                   "Blur each channel alone, without weighting colours by alpha");
  command
      .add_option("--format", options->format, "The format of results in a folder; by default each input's")
      ->check(CLI::IsMember({"png", "jpg"}));
  command.add_option("--quality", options->quality, "The quality of a JPEG output, from 1 to 100")
      ->transform(decimal)
      ->capture_default_str();
  command.callback([options] { blur(*options); });
}

}  // namespace tensel::cli
