// An operator's inputs and attributes, and the rules of half precision.
#include "onnx/call.h"

#include <algorithm>

#include "graph/node.h"
#include "onnx/walk.h"

namespace tensel::onnx {
namespace {

// Far past any real window, stride or padding, and low enough that their products cannot overflow.
constexpr i64 largest_extent = i64{1} << 30;

}  // namespace

/// A product without a sum gains nothing from float16, and it is how models make angles from positions.
Precision Call::precision() const {
  bool is_outer = node_.is("MatMul") && rank() > 0 && shape().back() == 1;
  if (node_.is("Einsum")) {
    const std::string_view equation = text("equation");
    const std::size_t arrow = equation.find("->");
    is_outer = arrow != std::string_view::npos &&
               equation.find_first_not_of(fmt::format(", {}", equation.substr(arrow))) > arrow;
  }
  return is_outer ? Precision::wide : node_.op->precision;
}

/// Before they are scaled, scores may be past float16. Their factors are stored as float16 all the same, and
/// are widened as they are loaded.
bool Call::gives_scores() const {
  return (node_.is("MatMul") || node_.is("Gemm") || node_.is("Einsum")) && wants(0) &&
         walk_.model().network.slots[node_.outputs[0]].feeds_softmax;
}

Values Call::run() {
  const Precision precision = this->precision();
  bool has_halved = false;
  bool has_half = false;
  bool has_single = false;
  bool is_activation = precision == Precision::product;
  for (int i = 0; i < input_count(); ++i) {
    if (!has(i)) continue;
    has_halved |= value(i).is_halved;
    has_half |= dtype(i) == DType::float16;
    has_single |= dtype(i) == DType::float32;
    is_activation |= value(i).is_activation && !(node_.is("CastLike") && i == 1);
  }
  Values results = node_.op->run(*this).values;
  for (int i = 0; i < length(results); ++i) {
    Value& result = results[i];
    if (!wants(i) || result.array) continue;
    const DType type = result.node->dtype;
    if (type == DType::float32 && precision != Precision::declared && has_half &&
        (!has_single || dtype(0) == DType::float16)) {
      result = astype(Tensor(result.node), DType::float16);
    } else if (type == DType::float16 && (precision == Precision::product ? !has_half : has_halved)) {
      result.is_halved |= precision == Precision::product || precision == Precision::stored;
    }
    // What is made from positions or from comparisons is a coordinate or a mask.
    result.is_activation |= is_activation && is_float(type);
    store(result, walk_.model().network.slots[node_.outputs[i]]);
  }
  return results;
}

/// In half precision, a value is rounded only where it is likely to be written to memory. The steps between
/// stay float32, as do masks and coordinates, whose values float16 may not hold.
void Call::store(Value& result, const Slot& slot) const {
  const bool is_written =
      result.is_activation
          ? slot.feeds_product || (!slot.feeds_softmax && (slot.readers > 1 || slot.feeds_stored))
          : slot.feeds_product && slot.readers > 1;
  if (!walk_.model().options.precision || result.node->dtype != DType::float32 || !slot.varies ||
      slot.is_output || !is_written) {
    return;
  }
  result.node = astype(Tensor(result.node), DType::float16).node();
  result.is_halved = true;
}

Device Call::device() const { return *walk_.model().options.device; }

Value& Call::value(int input) const {
  if (!has(input)) fail<ValueError>("its input number {} is missing", input + 1);
  return walk_.value(node_.inputs[input]);
}

const Shape& Call::shape(int input, int least_rank, int most_rank) const {
  if (rank(input) < least_rank || rank(input) > most_rank) {
    fail<ValueError>("its input number {} has shape {}, but must have rank {}{}", input + 1,
                     format_list(shape(input)), least_rank,
                     most_rank == least_rank ? "" : fmt::format(" to {}", most_rank));
  }
  return shape(input);
}

bool Call::is_fixed(int input) const {
  return !has(input) || walk_.model().network.slots[node_.inputs[input]].is_fixed;
}

Tensor Call::stored(int input) {
  Value& given = value(input);
  Tensor x = walk_.tensor(given);
  // The file's form of a weight leaves the device once its prepared form is made.
  if (is_preparing_) return x;
  given.node = x.node();
  if (node_.varies && !walk_.model().network.slots[node_.inputs[input]].varies) walk_.keep(given.node);
  return x;
}

Tensor Call::operator[](int input) {
  switch (precision()) {
    case Precision::declared: return astype(stored(input), dtype(input));
    case Precision::wide: return wide(input);
    case Precision::stored: return stored(input);
    case Precision::product: {
      // Layers may share their weights, so the slot alone is the key.
      const Tensor x = once({nullptr, node_.input(input)}, {input}, [&] { return narrowed(stored(input)); });
      return gives_scores() ? astype(x, dtype(input)) : x;
    }
  }
  unreachable();
}

Tensor Call::wide(int input) {
  return astype(stored(input), dtype(input) == DType::float16 ? DType::float32 : dtype(input));
}

Tensors Call::tensors() {
  Tensors all;
  for (int i = 0; i < input_count(); ++i) all.push_back((*this)[i]);
  return all;
}

Tensor Call::tensor(const Value& value) const { return astype(walk_.tensor(value), value.dtype()); }

Tensor Call::narrowed(const Tensor& x) const {
  const bool is_half = walk_.model().options.precision || dtype(0) == DType::float16;
  return is_half && x.dtype() == DType::float32 ? astype(x, DType::float16) : x;
}

Tensor Call::prepared(int key, std::initializer_list<int> inputs, const std::function<Tensor()>& make) {
  return once({&node_, key}, inputs, make);
}

Tensor Call::once(std::pair<const Node*, int> key, std::initializer_list<int> inputs,
                  const std::function<Tensor()>& make) {
  if (is_preparing_ || !std::ranges::all_of(inputs, [&](int input) { return is_fixed(input); }))
    return make();
  auto& all = walk_.model().prepared;
  auto found = all.find(key);
  if (found == all.end()) {
    is_preparing_ = true;
    found = all.emplace(key, make()).first;
    is_preparing_ = false;
  }
  walk_.keep(found->second.node);
  return Tensor(found->second.node);
}

bool Call::on_host() const {
  for (int i = 0; i < input_count(); ++i) {
    if (has(i) && !(value(i).array && value(i).array->size() <= host::most_elements)) return false;
  }
  return true;
}

const Array& Call::host(int input) {
  Value& given = value(input);
  walk_.read(given, walk_.model().network.slots[node_.inputs[input]].varies);
  return *given.array;
}

std::vector<i64> Call::integers(int input) {
  const Array& given = host(input);
  walk_.budget().read(given.size());
  std::vector<i64> all;
  for (i64 i = 0; i < given.size(); ++i) all.push_back(given.integer(i));
  return all;
}

std::vector<double> Call::reals(int input) {
  const Array& given = host(input);
  walk_.budget().read(given.size());
  std::vector<double> all;
  for (i64 i = 0; i < given.size(); ++i) all.push_back(given.real(i));
  return all;
}

double Call::real(int input) {
  if (element_count(shape(input)) != 1)
    fail<ValueError>("its input number {} has shape {}, not one element", input + 1,
                     format_list(shape(input)));
  return host(input).real(0);
}

i64 Call::integer(int input) {
  real(input);
  return host(input).integer(0);
}

std::optional<double> Call::known_number(int input) const {
  const std::optional<Array>& given = value(input).array;
  return given && given->size() == 1 ? std::optional(given->real(0)) : std::nullopt;
}

template <class T>
T Call::attribute(std::string_view name, std::optional<T> otherwise, std::string_view kind) const {
  if (const T* given = node_.attribute<T>(name)) return *given;
  if (has(name)) fail<ValueError>("its attribute {} is not {}", name, kind);
  if (!otherwise) fail<ValueError>("its attribute {} is missing", name);
  return *otherwise;
}

i64 Call::integer(std::string_view name, std::optional<i64> otherwise) const {
  return attribute(name, otherwise, "an integer");
}
double Call::real(std::string_view name, std::optional<double> otherwise) const {
  return attribute(name, otherwise, "a float");
}
std::string_view Call::text(std::string_view name, std::optional<std::string_view> otherwise) const {
  return attribute(name, otherwise, "a string");
}
std::vector<i64> Call::integers(std::string_view name) const {
  return attribute<std::vector<i64>>(name, {}, "a list of integers");
}
std::vector<double> Call::reals(std::string_view name) const {
  return attribute<std::vector<double>>(name, {}, "a list of floats");
}
std::vector<std::string_view> Call::texts(std::string_view name) const {
  return attribute<std::vector<std::string_view>>(name, {}, "a list of strings");
}
Array Call::array(std::string_view name) const { return attribute<Array>(name, {}, "a tensor"); }

std::vector<i64> Call::extents(std::string_view name, int count, i64 least,
                               std::optional<i64> otherwise) const {
  std::vector<i64> given = has(name) ? integers(name) : std::vector<i64>(count, otherwise.value_or(least));
  if (length(given) != count ||
      std::ranges::any_of(given, [&](i64 n) { return n < least || n > largest_extent; }))
    fail<ValueError>("{} is {}, but must be {} values from {} to 2^30", name, format_list(given), count,
                     least);
  return given;
}

DType Call::type(std::string_view name, std::optional<DType> otherwise) const {
  const i64 code = integer(name, otherwise ? std::optional<i64>(0) : std::nullopt);
  if (code == 0 && otherwise) return *otherwise;
  const auto given = element_type(code);
  if (const auto* lacking = std::get_if<Unsupported>(&given))
    fail<TypeError>("{} is {}", name, lacking->kind);
  return std::get<DType>(given);
}

int Call::axis(std::optional<i64> otherwise) const {
  return checked_axis(integer("axis", otherwise), rank());
}

std::optional<std::vector<i64>> Call::integers(std::string_view name, int input) {
  if (has(name)) return integers(name);
  return has(input) ? std::optional(integers(input)) : std::nullopt;
}

Values Call::run(int body, Values inputs) {
  if (body >= length(node_.bodies)) throw ValueError("one of its graphs is missing");
  return walk_.run(node_.bodies[body], std::move(inputs));
}

bool Call::is_true(Value& value) {
  if (element_count(value.shape()) != 1)
    fail<ValueError>("its condition has shape {}, not one element", format_list(value.shape()));
  walk_.read(value, true);
  return value.array->bits(0) != 0;
}

void Call::needs_data() {
  walk_.settle(node_.varies);
  walk_.budget().evaluate_unknown();
}

int checked_axis(i64 axis, int rank) {
  if (axis < -rank || axis >= rank) fail<ValueError>("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> checked_axes(const std::vector<i64>& axes, int rank) {
  std::vector<int> checked;
  for (const i64 axis : axes) {
    checked.push_back(checked_axis(axis, rank));
    if (std::ranges::count(checked, checked.back()) > 1) fail<ValueError>("axis {} is given twice", axis);
  }
  return checked;
}

Tensor along(const Tensor& vector, int axis, int rank) {
  Shape shape(rank, 1);
  shape[checked_axis(axis, rank)] = vector.size();
  return reshape(vector, shape);
}

}  // namespace tensel::onnx
