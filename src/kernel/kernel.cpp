// Checks a call of a user's kernel, and makes its nodes.
#include "tensel/kernel.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "kernel/lift.h"
#include "kernel/target.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

using BodyPtr = std::shared_ptr<const graph::Body>;

constexpr int most_names = 256;
constexpr int most_uniform_words = 2048;

thread_local const Target* chosen_target = nullptr;

const Target& target_for(const Device& device) {
  return chosen_target != nullptr ? *chosen_target : device.context().adapter.target;
}

void check_names(std::string_view what, const std::vector<std::string>& names) {
  if (length(names) > most_names)
    fail<ValueError>("kernel: {} names are past the limit of {}", names.size(), most_names);
  std::set<std::string> seen;
  for (const std::string& name : names) {
    kernel::check_name(what, name);
    if (!seen.insert(kernel::capitalised(name)).second) {
      fail<ValueError>("kernel: '{}' names {} twice, counting a capital first letter as the same", name,
                       what);
    }
  }
}

const Shape& shape_of(const KernelInput& input) {
  const auto* tensor = std::get_if<Tensor>(&input);
  return tensor != nullptr ? tensor->shape() : std::get<SmallInput>(input).shape;
}

std::optional<std::vector<int>> stretched_axes(const Shape& from, const Shape& to) {
  if (from.size() > to.size()) return std::nullopt;
  std::vector<int> axes;
  for (int axis = 0; axis < length(from); ++axis) {
    if (from[axis] == to[to.size() - from.size() + axis]) continue;
    if (from[axis] != 1) return std::nullopt;
    axes.push_back(axis);
  }
  return axes;
}

Device device_of(const std::vector<KernelInput>& inputs, const KernelCall& call) {
  OptionalDevice device = call.device;
  const auto meet = [&](const Tensor* tensor) {
    if (tensor == nullptr) return;
    if (device && *device != tensor->device()) {
      fail<ValueError>("kernel: the call involves both {} and {}; move tensors with to_device", device->id(),
                       tensor->device().id());
    }
    device = tensor->device();
  };
  for (const KernelInput& input : inputs) meet(std::get_if<Tensor>(&input));
  for (const auto& [name, parts] : call.uniforms) {
    for (const Operand& part : parts) meet(std::get_if<Tensor>(&part.value));
  }
  return device ? *device : default_device();
}

/// The body's inputs, and how the code sees them.
struct Binding {
  Device device;
  kernel::Signature signature{};
  std::vector<Tensor> operands{};
  /// The operands that may take a buffer.
  std::vector<int> buffered{};

  void add_tensor(const Tensor& tensor) {
    buffered.push_back(length(operands));
    operands.push_back(tensor);
  }

  void add_input(const KernelInput& input, const Shape& output) {
    const Shape& shape = shape_of(input);
    kernel::Source source{DType::float32, length(shape), shape, stretched_axes(shape, output)};
    if (const auto* small = std::get_if<SmallInput>(&input)) {
      check_shape("kernel", shape);
      if (element_count(shape) != length(small->elements) ||
          length(small->elements) > SmallInput::most_elements) {
        fail<ValueError>(
            "kernel: a small input of shape {} has {} elements; give one for each place, and at most {}",
            format_list(shape), small->elements.size(), SmallInput::most_elements);
      }
      source.dtype = small->dtype;
      for (const Scalar& element : small->elements)
        operands.push_back(full({}, element, small->dtype, device));
    } else if (const auto& tensor = std::get<Tensor>(input); tensor.size() > 0) {
      source.dtype = tensor.dtype();
      source.held.reset();
      add_tensor(tensor);
    }
    signature.sources.push_back(std::move(source));
  }

  void add_uniform(const std::string& name, const kernel::UniformType& type,
                   const std::vector<Operand>& parts) {
    if (length(parts) != type.scalars()) {
      fail<ValueError>("kernel: the uniform {} takes {} numbers, but the call gives {}", name, type.scalars(),
                       parts.size());
    }
    for (const Operand& part : parts) {
      const auto* tensor = std::get_if<Tensor>(&part.value);
      if (tensor != nullptr && tensor->ndim() != 0) {
        fail<ValueError>("kernel: the uniform {} takes numbers or 0-d tensors, not a tensor of shape {}",
                         name, format_list(tensor->shape()));
      }
      if (is_integer(type.dtype) &&
          (tensor != nullptr ? is_float(tensor->dtype())
                             : std::holds_alternative<double>(std::get<Scalar>(part.value)))) {
        fail<TypeError>("kernel: the uniform {} is of type {}, so it takes integers, not floats", name,
                        type.element);
      }
      if (tensor != nullptr) {
        add_tensor(astype(*tensor, type.dtype));
      } else {
        operands.push_back(full({}, std::get<Scalar>(part.value), type.dtype, device));
      }
    }
    signature.sources.push_back({type.dtype, 1, Shape{type.scalars()}, {}});
  }
};

/// Two vectors of one type, end to end.
Tensor join(const Tensor& a, const Tensor& b) {
  const auto reading = [](std::string_view type) {
    return Kernel(fmt::format("void main() {{ int i = getOutputCoords(); "
                              "setOutput(i < AShape ? getA{0}(i) : getB{0}(i - AShape)); }}",
                              type),
                  {.inputs = {"A", "B"}});
  };
  static const std::array kernels{reading(""), reading("AsDouble"), reading("AsInt"), reading("AsInt64")};
  const Kernel& kernel = kernels.at((is_float(a.dtype()) ? 0 : 2) + (size_of(a.dtype()) == 8 ? 1 : 0));
  return kernel({a, b}, {.shape = Shape{a.size() + b.size()}, .dtypes = {a.dtype()}});
}

/// Makes the smallest operands of one type views of one buffer, until `most` buffers are left.
void share_buffers(Binding& binding, i64 most) {
  struct Bundle {
    Tensor whole;
    std::vector<int> operands;
  };
  if (length(binding.buffered) <= most) return;
  std::vector<Bundle> bundles;
  for (const int operand : binding.buffered)
    bundles.push_back({reshape(binding.operands[operand], {-1}), {operand}});
  while (length(bundles) > most) {
    std::ranges::sort(bundles, {}, [](const Bundle& bundle) {
      return std::pair(bundle.whole.size(), bundle.operands.front());
    });
    std::map<DType, Bundle*> smallest;
    const auto second = std::ranges::find_if(
        bundles, [&](Bundle& bundle) { return !smallest.emplace(bundle.whole.dtype(), &bundle).second; });
    if (second == bundles.end()) {
      fail<ValueError>(
          "kernel: beside its outputs, this device lets it read {} buffers, too few for inputs of {} element "
          "types; use fewer outputs or types",
          std::max<i64>(most, 0), bundles.size());
    }
    Bundle& first = *smallest.at(second->whole.dtype());
    first.whole = join(first.whole, second->whole);
    first.operands.append_range(second->operands);
    bundles.erase(second);
  }
  for (const auto& [whole, operands] : bundles) {
    if (operands.size() == 1) continue;
    i64 start = 0;
    for (const int number : operands) {
      Tensor& operand = binding.operands[number];
      operand = reshape(slice(whole, {Slice{start, start + operand.size()}}), operand.shape());
      start += operand.size();
    }
  }
}

/// The shape to run the body over. Rows of an odd length would start at unaligned places, so a pointwise body
/// gets all its elements in one row.
Shape flatten_if_faster(Binding& binding, const graph::Body& body, const Shape& shape) {
  constexpr i64 lanes = 4;
  const auto is_alike = [&](const Tensor& operand) {
    return operand.ndim() == 0 || operand.shape() == shape;
  };
  if (!body.pointwise || shape.size() < 2 || shape.back() % lanes == 0 ||
      element_count(shape) > most_narrow_elements || !std::ranges::all_of(binding.operands, is_alike)) {
    return shape;
  }
  Shape row(shape.size(), 1);
  row.back() = element_count(shape);
  for (Tensor& operand : binding.operands) {
    if (operand.ndim() > 0) operand = reshape(operand, row);
  }
  return row;
}

Shape grid_of(Shape groups) {
  check_shape("kernel", groups);
  if (groups.empty() || groups.size() > 3 || element_count(groups) > most_narrow_elements) {
    fail<ValueError>("kernel: groups {} must be one to three counts, of at most {} workgroups in all",
                     format_list(groups), most_narrow_elements);
  }
  groups.resize(3, 1);
  return groups;
}

/// What a body is made from.
struct Origin {
  kernel::Text text;
  KernelOptions options;
  kernel::Signature signature;
};

BodyPtr lifted(const Origin& origin, const Target& target) {
  const kernel::Prelude prelude(origin.text, origin.options, origin.signature);
  const kernel::Shader shader(prelude.compile());
  graph::Body body = lift(shader, prelude, origin.signature, target);
  body.lift_again = std::bind_front(lifted, origin);
  return std::make_shared<const graph::Body>(std::move(body));
}

}  // namespace

kernel::LiftFor::LiftFor(const Target& target) { chosen_target = &target; }
kernel::LiftFor::~LiftFor() { chosen_target = nullptr; }

struct Kernel::State {
  State(std::string_view glsl, KernelOptions options) : text(glsl), options(std::move(options)) {}

  BodyPtr body_for(const kernel::Signature& signature, const Device& device) {
    Digester key;
    const Target& target = target_for(device);
    key << signature.digest() << target.max_invocations << target.shared_bytes << target.exact_float16
        << target.exact_division << target.float64;
    const std::scoped_lock lock(mutex);
    return bodies.get(key.digest(), [&] { return lifted({text, options, signature}, target); });
  }

  Binding bind(const std::vector<KernelInput>& inputs, const KernelCall& call, const Shape& shape) const {
    Binding binding{device_of(inputs, call)};
    for (const KernelInput& input : inputs) binding.add_input(input, shape);
    for (const auto& [name, parts] : call.uniforms) {
      if (!uniforms.contains(name))
        fail<ValueError>("kernel: the call gives the uniform {}, which is not declared", name);
    }
    for (const auto& [name, type] : uniforms) {
      if (!call.uniforms.contains(name))
        fail<ValueError>("kernel: the call gives no value for the uniform {}", name);
      binding.add_uniform(name, type, call.uniforms.at(name));
    }
    binding.signature.rank = length(shape);
    binding.signature.tiled = call.groups.has_value();
    binding.signature.outputs = call.dtypes;
    if (call.dtypes.size() == 1) binding.signature.outputs.resize(options.outputs.size(), call.dtypes[0]);
    if (binding.signature.outputs.size() != options.outputs.size()) {
      fail<ValueError>("kernel: it has {} outputs, but the call gives {} element types",
                       options.outputs.size(), call.dtypes.size());
    }
    return binding;
  }

  const kernel::Text text;
  const KernelOptions options;
  std::map<std::string, kernel::UniformType> uniforms;
  std::mutex mutex;
  LruCache<BodyPtr> bodies{64};
};

Kernel::Kernel(std::string_view glsl, KernelOptions options)
    : state_(std::make_shared<State>(glsl, std::move(options))) {
  check_names("an input", state_->options.inputs);
  check_names("an output", state_->options.outputs);
  if (state_->options.outputs.empty()) throw ValueError("kernel: it needs at least one output");
  int words = 0;
  for (const auto& [name, type] : state_->options.uniforms) {
    kernel::check_name("a uniform", name);
    words += state_->uniforms.try_emplace(name, name, type).first->second.scalars();
    if (words > most_uniform_words)
      fail<ValueError>("kernel: the uniforms are past the limit of {} numbers", most_uniform_words);
  }
}

const KernelOptions& Kernel::options() const { return state_->options; }

std::vector<Tensor> Kernel::call(const std::vector<KernelInput>& inputs, const KernelCall& call) const {
  if (inputs.size() != options().inputs.size()) {
    fail<ValueError>("kernel: it takes {} inputs ({}), but the call gives {}", options().inputs.size(),
                     fmt::join(options().inputs, ", "), inputs.size());
  }
  if (!call.shape && inputs.empty())
    throw ValueError("kernel: it has no inputs, so the call must give a shape");
  Shape shape = call.shape.value_or(Shape());
  for (const KernelInput& input : inputs) {
    if (!call.shape) shape = broadcast_shapes("kernel with no shape given", shape, shape_of(input));
  }
  check_shape("kernel", shape);
  const Shape groups = call.groups ? grid_of(*call.groups) : Shape();
  Binding binding = state_->bind(inputs, call, shape);
  const BodyPtr body = state_->body_for(binding.signature, binding.device);
  const Shape domain = flatten_if_faster(binding, *body, shape);
  share_buffers(binding, plan::most_input_buffers(*body, target_for(binding.device)));

  std::vector<graph::NodePtr> nodes;
  for (const Tensor& operand : binding.operands) nodes.push_back(operand.node());
  std::vector<Tensor> outputs;
  for (const DType dtype : binding.signature.outputs) {
    const graph::Kernel recipe{body, length(outputs), groups};
    const Tensor output = element_count(groups) == 0
                              ? zeros(domain, dtype, binding.device)
                              : make_tensor(binding.device, dtype, domain, recipe, nodes);
    outputs.push_back(domain == shape ? output : Tensor(reshape(output, shape).node()));
  }
  return outputs;
}

Tensor Kernel::operator()(const std::vector<KernelInput>& inputs, const KernelCall& call) const {
  if (options().outputs.size() != 1)
    fail<ValueError>("kernel: it has {} outputs; use call()", options().outputs.size());
  return this->call(inputs, call).front();
}

}  // namespace tensel
