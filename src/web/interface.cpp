// Inputs and outputs in JavaScript and in TypeScript.
#include "web/interface.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/dtype.h"
#include "web/plans.h"

namespace tensel::web {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view declarations = R"(// Exported by Tensel.

/** A value on the GPU. */
export interface Tensor<Data> {{
  readonly shape: readonly number[];
  readonly dtype: string;
  /** Copies the elements to the page, without blocking it. Rejects if an index was out of range. */
  read(): Promise<Data>;
  /** Lets its memory serve again. */
  dispose(): void;
}}

export interface Picture extends Tensor<Uint8Array> {{
  /** Gives the canvas the picture's size, and draws on its "2d" context at once. Rejects if an index was out of range. */
  draw(canvas: HTMLCanvasElement | OffscreenCanvas): Promise<void>;
}}

/** Elements are in row-major order. The shape is needed if more than one axis is dynamic. */
export type Input<Data> = Data | Tensor<Data> | {{ data: Data; shape: readonly number[] }};

export interface Inputs {{{}
}}

export interface Outputs {{{}
}}

export type Backend = {};

export interface Options {{
  /** By default the first that the browser has. */
  backend?: Backend;
  /** Another program's, so that the two can use each other's tensors. */
  device?: object;
  /** By default the .bin file beside the module. */
  weights?: string | URL | ArrayBuffer;
}}

export interface Program {{
  readonly backend: Backend;
  readonly device: object;
  /** The dispatches or draws of the last run. */
  readonly launches: number;
  /** Queues the work without waiting. */
  run(inputs: Inputs): Outputs;{}
  /** Waits for the work that is queued. */
  finish(): Promise<void>;
  dispose(): void;
}}

export function load(options?: Options): Promise<Program>;
)";

/// Whether a browser's image can be its value.
bool takes_images(const WebInput& input) {
  const Shape& shape = input.shape;
  return input.dtype == DType::uint8 && input.layout == Layout() && shape.size() >= 3 && shape.back() == 4 &&
         !input.dynamic.contains(length(shape) - 1);
}

std::string element_type(DType dtype) {
  return fmt::format("dtype:\"{}\",Type:{}", name_of(dtype), array_type(dtype));
}

std::string describe_scalar(const Signature& signature, int position) {
  const WebInput& input = signature.inputs[position];
  if (is_float(input.dtype)) return "";
  const auto bound = [](std::optional<i64> given, const Scalar& otherwise) {
    return std::visit(
        [&](auto number) { return given ? fmt::format("{}n", *given) : fmt::format("{}n", +number); },
        otherwise);
  };
  std::string text = fmt::format(",least:{},most:{}", bound(input.values.least, lowest(input.dtype)),
                                 bound(input.values.most, highest(input.dtype)));
  const auto size = signature.size_at.find({position, 0});
  return size == signature.size_at.end() ? text : fmt::format("{},size:{}", text, size->second);
}

std::string describe_tensor(const Signature& signature, int position) {
  const WebInput& input = signature.inputs[position];
  Shape shape = input.shape;
  for (const auto& [axis, range] : input.dynamic) shape[axis] = ~signature.size_at.at({position, axis});
  i64 fixed = 1;
  for (const i64 extent : shape) fixed *= extent < 0 ? 1 : extent;
  const bool length_tells = length(input.dynamic) <= (input.layout == Layout() ? 1 : 0);
  return fmt::format(",shape:[{}]{}{}{}", fmt::join(shape, ","),
                     length_tells ? fmt::format(",fixed:{}", fixed) : "",
                     takes_images(input) ? ",image:1" : "",
                     input.layout == Layout() ? "" : ",layout:" + quote(to_string(input.layout)));
}

std::string declare_shape(const Signature& signature, int position) {
  const WebInput& input = signature.inputs[position];
  Strings extents;
  for (const i64 extent : input.shape) extents.push_back(std::to_string(extent));
  for (const auto& [axis, range] : input.dynamic) {
    const Size& size = signature.sizes[signature.size_at.at({position, axis})];
    extents[axis] = fmt::format("{} to {}", size.range.lo * size.step, size.range.hi * size.step);
    if (size.step > 1) extents[axis] += fmt::format(" in steps of {}", size.step);
  }
  const auto& [least, most] = input.values;
  if (extents.empty()) return least && most ? fmt::format(" from {} to {}", *least, *most) : "";
  return fmt::format(" [{}]{}", fmt::join(extents, ", "),
                     input.layout == Layout() ? "" : " in " + to_string(input.layout));
}

}  // namespace

std::string write_interface(const Signature& signature, const std::vector<Output>& outputs,
                            Features& features) {
  Strings inputs;
  for (const WebInput& input : signature.inputs) {
    const auto describe = input.shape.empty() ? describe_scalar : describe_tensor;
    inputs.push_back(fmt::format("{{name:{},{}{}}}", quote(input.name), element_type(input.dtype),
                                 describe(signature, length(inputs))));
    if (input.shape.empty()) features.insert("scalars");
    if (input.layout != Layout()) features.insert("layouts");
    if (takes_images(input)) features.insert({"images", "pixels"});
  }
  Strings results;
  for (const Output& output : outputs) {
    results.push_back(fmt::format("{{name:{},{}}}", quote(output.name), element_type(output.dtype)));
    if (output.is_picture) features.insert({"draw", "pixels"});
  }
  Strings sizes;
  for (const Size& size : signature.sizes)
    sizes.push_back(
        fmt::format("[{},{},{}]", size.range.lo * size.step, size.range.hi * size.step, size.step));
  return fmt::format("inputs:[{}],outputs:[{}],sizes:[{}]", fmt::join(inputs, ","), fmt::join(results, ","),
                     fmt::join(sizes, ","));
}

std::string write_declarations(const Signature& signature, const std::vector<Output>& outputs,
                               const std::vector<std::string>& backends) {
  std::string inputs;
  std::string uploads;
  for (int i = 0; i < length(signature.inputs); ++i) {
    const WebInput& input = signature.inputs[i];
    const std::string name = quote(input.name);
    const std::string data = array_type(input.dtype);
    std::string type =
        fmt::format("Input<{}{}>{}", data, input.dtype == DType::uint8 ? " | Uint8ClampedArray" : "",
                    takes_images(input) ? " | TexImageSource" : "");
    if (!input.shape.empty()) {
      uploads += fmt::format("\n  upload(name: {0}, value: Inputs[{0}]): Tensor<{1}>;", name, data);
    } else if (input.dtype == DType::bool_) {
      type = "boolean";
    } else {
      type = is_float(input.dtype) ? "number" : "number | bigint";
    }
    inputs += fmt::format("\n  /** {}{} */\n  {}: {};", name_of(input.dtype), declare_shape(signature, i),
                          name, type);
  }
  std::string results;
  for (const Output& output : outputs) {
    results +=
        fmt::format("\n  {}: {};", quote(output.name),
                    output.is_picture ? "Picture" : fmt::format("Tensor<{}>", array_type(output.dtype)));
  }
  return fmt::format(declarations, inputs, results, fmt::format("\"{}\"", fmt::join(backends, "\" | \"")),
                     uploads);
}

}  // namespace tensel::web
