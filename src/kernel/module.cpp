// Loading and dispatching external modules.
#include "tensel/module.h"

#include <algorithm>
#include <deque>

#include "core/fail.h"
#include "device/faults.h"
#include "kernel/glslang.h"
#include "kernel/module_limits.h"
#include "kernel/module_resources.h"
#include "kernel/text.h"
#include "tensor/assignment.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

namespace external = kernel::external;

/// The module with values for its specialization constants, which can change sizes anywhere in it.
struct Variant {
  external::Interface interface;
  device::ForeignShader shader;
  /// Guarded by the device's lock, as a variant serves one device.
  device::PipelinePtr pipeline;
};

Device device_of(const Dispatch& dispatch) {
  OptionalDevice device;
  for (const auto& [key, value] : dispatch.bindings) {
    const auto* pair = std::get_if<std::pair<Tensor, Sampler>>(&value);
    const Tensor* tensor = pair != nullptr ? &pair->first : std::get_if<Tensor>(&value);
    if (tensor == nullptr) continue;
    if (device && *device != tensor->device()) {
      fail<ValueError>("dispatch: the tensors are on {} and {}; move one with to_device", device->id(),
                       tensor->device().id());
    }
    device = tensor->device();
  }
  return device ? *device : default_device();
}

/// What is only read is taken first, so that it keeps its value even where the same tensor is written.
/// A view is written as a copy. Those join `views`, with their copies, to be assigned after the dispatch.
std::vector<device::Resource> with_buffers(device::Context& context, std::vector<external::Bound> bound,
                                           std::deque<std::pair<Tensor, Tensor>>& views) {
  for (auto& [resource, tensor, bytes] : bound) {
    if (tensor != nullptr && !resource.written) {
      const graph::NodePtr node = tensor->node();
      evaluate(std::span(&node, 1));
      device::raise_faults(context.backend(), *node->buffer);
      resource.buffer = node->buffer;
    } else if (tensor != nullptr && owner_of(tensor->cell()) != tensor->cell()) {
      views.emplace_back(*tensor, Tensor(tensor->node()));
      tensor = &views.back().second;
    } else if (tensor == nullptr && resource.bytes > 0) {
      resource.buffer = context.backend().allocate(round_up(resource.bytes, 16));
      context.backend().upload(*resource.buffer, bytes);
    }
  }
  std::vector<device::Resource> resources;
  for (auto& [resource, tensor, bytes] : bound) {
    if (resource.written) resource.buffer = writable_buffer(*tensor);
    resources.push_back(std::move(resource));
  }
  return resources;
}

}  // namespace

struct SpirvModule::State {
  external::Words code;
  ModuleOptions options;
  std::vector<ModuleValue> constants;
  /// With every constant at its default.
  external::Interface interface;
  std::mutex mutex;
  LruCache<std::shared_ptr<Variant>> variants{64};

  std::shared_ptr<Variant> variant(const Device& device, const ModuleValues& specialization) {
    const auto values = external::encode_constants(constants, specialization);
    Digester key;
    key << std::bit_cast<std::uintptr_t>(&device.context());
    for (const ModuleValue& constant : constants) {
      key << (values.contains(constant.id) ? values.at(constant.id) : external::Words());
    }
    const std::scoped_lock lock(mutex);
    return variants.get(key.digest(), [&] { return specialize(external::with_defaults(code, values)); });
  }

  [[nodiscard]] std::shared_ptr<Variant> specialize(external::Words words) const {
    const external::Words frozen = external::frozen(words);
    const bool scalar_layout = external::validate(frozen, "dispatch, with this specialization");
    auto variant = std::make_shared<Variant>();
    variant->interface = external::reflect(frozen, options.entry_point);
    device::ForeignShader& shader = variant->shader = {std::move(words),
                                                       variant->interface.entry_point,
                                                       {},
                                                       variant->interface.needs,
                                                       options.bounds_checks};
    shader.needs.scalar_block_layout = scalar_layout;
    for (const external::Slot& slot : variant->interface.slots) shader.descriptors.push_back(slot.descriptor);
    if (std::ranges::min(shader.needs.workgroup_size) == 0) {
      throw ValueError("dispatch: the workgroup size is 0; set its specialization constants");
    }
    return variant;
  }
};

SpirvModule::SpirvModule(std::span<const std::byte> binary, const ModuleOptions& options)
    : state_(std::make_shared<State>()) {
  state_->code = external::without_idle_layouts(external::words_of(binary));
  state_->options = options;
  external::check_limits(state_->code);
  external::validate(state_->code, "SpirvModule");
  state_->constants = external::specialization_constants(state_->code);
  state_->interface = external::reflect(external::frozen(state_->code), options.entry_point);
}

SpirvModule SpirvModule::from_assembly(std::string_view text, const ModuleOptions& options) {
  const external::Words words = external::assemble(text);
  return SpirvModule(std::as_bytes(std::span(words)), options);
}

SpirvModule SpirvModule::from_glsl(std::string_view source, const ModuleOptions& options) {
  const kernel::Text within_limits(source, kernel::Text::Kind::module);
  const external::Words words = kernel::compile_glsl(source, {.operation = "SpirvModule"});
  return SpirvModule(std::as_bytes(std::span(words)), options);
}

std::vector<ModuleBinding> SpirvModule::bindings() const {
  std::vector<ModuleBinding> bindings;
  for (const external::Slot& slot : state_->interface.slots) {
    const auto& [set, binding, kind] = slot.descriptor;
    bindings.push_back({static_cast<int>(set), static_cast<int>(binding), slot.name, kind, slot.writable,
                        slot.block.members});
  }
  return bindings;
}

std::vector<ModuleValue> SpirvModule::specialization_constants() const { return state_->constants; }
std::vector<ModuleValue> SpirvModule::push_constants() const {
  return state_->interface.push_constants.members;
}

void SpirvModule::dispatch(const Dispatch& dispatch) const {
  if (Captures::current_trace() != 0) {
    throw ValueError("dispatch: a module cannot run inside a compiled function; dispatch it between calls");
  }
  if (std::ranges::min(dispatch.groups) < 0) {
    fail<ValueError>("dispatch: groups {} has a negative count", format_list(dispatch.groups));
  }
  const Device device = device_of(dispatch);
  const std::shared_ptr<Variant> variant = state_->variant(device, dispatch.specialization);
  std::vector<external::Bound> bound = external::bind(variant->interface, dispatch.bindings);
  std::vector<std::byte> push_constants =
      external::fill_block(variant->interface.push_constants, dispatch.push_constants, "push_constants");

  device::Context& context = device.context();
  const std::scoped_lock lock(context.mutex);
  if (!variant->pipeline || variant->pipeline->is_lost()) variant->pipeline = context.load(variant->shader);
  std::deque<std::pair<Tensor, Tensor>> views;
  context.dispatch({variant->pipeline, with_buffers(context, std::move(bound), views),
                    std::move(push_constants), dispatch.groups});
  for (const auto& [view, written] : views) write(view, written.node());
}

std::string_view name_of(BindingKind kind) {
  constexpr std::array names{"storage_buffer", "uniform_block", "sampled_image",
                             "storage_image",  "sampler",       "combined_image_sampler"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace tensel
