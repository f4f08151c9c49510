// Writes the prelude.
#include "kernel/prelude.h"

#include <algorithm>
#include <functional>
#include <regex>
#include <set>

#include "core/dtype.h"
#include "core/fail.h"
#include "kernel/glslang.h"

namespace tensel::kernel {
namespace {

using Strings = std::vector<std::string>;

constexpr int most_uniform_length = 1024;
constexpr std::string_view fields = "xyzwuv";

constexpr std::string_view common = R"(
struct ivec5 { int x, y, z, w, u; };
struct ivec6 { int x, y, z, w, u, v; };
float NAN = uintBitsToFloat(0x7fc00000u);
float INFINITY = uintBitsToFloat(0x7f800000u);
int tensel_coordinate(const int axis) { return 0; }
int tensel_output_extent(const int axis) { return 0; }
int tensel_input_extent(const int source, const int axis) { return 0; }
void tensel_refuse(const int reason) {}
int tensel_round(const float x) { return int(floor(x + 0.5)); }
ivec2 tensel_round(const vec2 x) { return ivec2(floor(x + 0.5)); }
ivec3 tensel_round(const vec3 x) { return ivec3(floor(x + 0.5)); }
ivec4 tensel_round(const vec4 x) { return ivec4(floor(x + 0.5)); }
#define round(x) tensel_round(x)
int imod(const int a, const int b) { return a % b; }
int idiv(const int a, const int b, const float sign) { return a / b - int(sign < 0.0 && a % b != 0); }
uint tensel_stir(uint h) {
  h = (h ^ (h >> 16)) * 0x85ebca6bu;
  h = (h ^ (h >> 13)) * 0xc2b2ae35u;
  return (h ^ (h >> 16)) + 0x9e3779b9u;
}
)";

constexpr std::string_view channels = R"(
float getChannel(const vec4 block, const int column) { return (column & 1) == 0 ? block.x : block.y; }
float getChannel(const vec4 block, const ivec2 at) { return getChannel((at.x & 1) == 0 ? block : block.zwzw, at.y); }
float getChannel(const vec4 block, const vec2 at) { return getChannel(block, ivec2(at)); }
)";

/// A type that elements are read and written as.
struct Element {
  DType dtype;
  std::string_view scalar;
  std::string_view vector;
  std::string_view suffix;
};

constexpr std::array elements = std::to_array<Element>({
    {DType::float32, "float", "vec", ""},
    {DType::int32, "int", "ivec", "AsInt"},
    {DType::uint32, "uint", "uvec", "AsUint"},
    {DType::bool_, "bool", "bvec", "AsBool"},
    {DType::float64, "double", "dvec", "AsDouble"},
    {DType::int64, "int64_t", "i64vec", "AsInt64"},
    {DType::uint64, "uint64_t", "u64vec", "AsUint64"},
});

Strings each(int count, const std::function<std::string(int)>& item) {
  Strings items;
  for (int i = 0; i < count; ++i) items.push_back(item(i));
  return items;
}

std::string joined(const Strings& items, const Strings& more = {}) {
  std::string text;
  for (const Strings* list : {&items, &more}) {
    for (const std::string& item : *list) text += (text.empty() ? "" : ", ") + item;
  }
  return text;
}

Strings axes(int rank, std::string_view type = "") {
  return each(rank, [&](int axis) { return fmt::format("{}c{}", type, axis); });
}

std::string coordinates_type(int rank) {
  if (rank <= 1) return "int";
  return fmt::format(fmt::runtime(rank <= length(fields) ? "ivec{}" : "int[{}]"), rank);
}

std::string coordinates_value(const Strings& parts, std::string_view none) {
  return parts.empty() ? std::string(none)
                       : fmt::format("{}({})", coordinates_type(length(parts)), joined(parts));
}

/// The parts of the coordinates `c`.
Strings parts_of(int rank) {
  return each(rank, [&](int i) {
    return rank <= length(fields) ? fmt::format("c.{}", fields[i]) : fmt::format("c[{}]", i);
  });
}

/// The coordinates of a lane of the 2x2 block that holds `at`. Nothing for a lane that such a rank lacks.
std::optional<Strings> lane_of(Strings at, int lane) {
  const int rank = length(at);
  if (rank < 2 && lane > rank) return std::nullopt;
  if (rank >= 1) at[rank - 1] = fmt::format("(({} & -2) + {})", at[rank - 1], lane % 2);
  if (rank >= 2) at[rank - 2] = fmt::format("(({} & -2) + {})", at[rank - 2], lane / 2);
  return at;
}

class Author {
 public:
  Author(Prelude& prelude, const KernelOptions& options, const Signature& signature)
      : prelude_(prelude), options_(options), signature_(signature), rank_(signature.rank) {}

  std::string run() {
    const std::string& code = prelude_.text.code();
    // The extension's types are keywords, so it is on only for code that asks for them.
    const bool wide = code.contains("nt64");
    for (const Element& element : elements) {
      if (wide || !is_integer(element.dtype) || size_of(element.dtype) < 8) elements_.push_back(element);
    }
    if (options_.packed_inputs) functions_ += channels;
    add_output_coordinates();
    int source = 0;
    for (const std::string& name : options_.inputs) add_input(source++, name);
    for (const auto& [name, type] : options_.uniforms) add_uniform(source++, name, {name, type});
    for (int output = 0; output < length(options_.outputs); ++output) add_output(output);
    std::string glsl = "#version 450\n";
    if (wide) glsl += "#extension GL_ARB_gpu_shader_int64 : require\n";
    glsl += fmt::format("#line {}{}", Text::first_prelude_line, common);
    for (const std::string& stub : stubs_) glsl += stub;
    return glsl + functions_ + uniforms_;
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    functions_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  std::string refusal(std::string reason) {
    prelude_.refusals.push_back(std::move(reason));
    return fmt::format("tensel_refuse({});", prelude_.refusals.size() - 1);
  }

  std::string read(const Element& element, int source, const Strings& at) {
    stubs_.insert(fmt::format("{0} tensel_read_{0}({1}) {{ return {0}(0); }}\n", element.scalar,
                              joined(axes(1 + length(at), "const int "))));
    return fmt::format("tensel_read_{}({})", element.scalar, joined({std::to_string(source)}, at));
  }

  std::string write(const Element& element, int output, Strings at, const std::string& value) {
    stubs_.insert(fmt::format("void tensel_write_{0}({1}, const {0} value) {{}}\n", element.scalar,
                              joined(axes(1 + length(at), "const int "))));
    at.push_back(value);
    return fmt::format("tensel_write_{}({});", element.scalar, joined({std::to_string(output)}, at));
  }

  static std::string type_of(const Element& element, bool packed) {
    return packed ? fmt::format("{}4", element.vector) : std::string(element.scalar);
  }

  [[nodiscard]] Strings output_coordinates() const {
    return each(rank_, [](int axis) { return fmt::format("tensel_coordinate({})", axis); });
  }

  void add_output_coordinates() {
    const Strings extents =
        each(rank_, [](int axis) { return fmt::format("tensel_output_extent({})", axis); });
    Strings strides(std::max(rank_ - 1, 0));
    for (int axis = rank_ - 2; axis >= 0; --axis) {
      strides[axis] = extents[axis + 1] + (axis == rank_ - 2 ? "" : " * " + strides[axis + 1]);
    }
    add("{} outShape = {};", coordinates_type(rank_), coordinates_value(extents, "1"));
    add("{} outShapeStrides = {};", coordinates_type(rank_ - 1), coordinates_value(strides, "1"));
    if (signature_.tiled)
      tiled_ = refusal("the tiled form has no output coordinates; use gl_GlobalInvocationID");
    add("{} getOutputCoords() {{ {} return {}; }}", coordinates_type(rank_), tiled_,
        coordinates_value(output_coordinates(), "0"));
    std::string hash = "tensel_stir(floatBitsToUint(seed))";
    for (const std::string& part :
         signature_.tiled ? each(3, [](int i) { return fmt::format("gl_GlobalInvocationID[{}]", i); })
                          : output_coordinates()) {
      hash = fmt::format("tensel_stir({} + uint({}))", hash, part);
    }
    add("float random(const float seed) {{ return float({} >> 8) * (1.0 / 16777216.0); }}", hash);
  }

  /// One element or, for packed inputs, a block. `place` turns a lane's coordinates into the source's.
  std::string read_all(const Element& element, int source, const Strings& at,
                       const std::function<Strings(Strings)>& place) {
    if (!options_.packed_inputs) return read(element, source, place(at));
    return fmt::format("{}4({})", element.vector, joined(each(4, [&](int lane) {
                         const std::optional<Strings> coordinates = lane_of(at, lane);
                         return coordinates ? read(element, source, place(*coordinates)) : "0";
                       })));
  }

  void add_input(int number, const std::string& name) {
    const Source& source = signature_.sources[number];
    const int rank = source.rank;
    const std::string getter = "get" + capitalised(name);
    const Strings extents =
        each(rank, [&](int axis) { return fmt::format("tensel_input_extent({}, {})", number, axis); });
    add("{} {}Shape = {};", coordinates_type(rank), name, coordinates_value(extents, "1"));
    const std::string obstacle =
        source.stretched ? tiled_ : refusal(name + " does not broadcast to the output's shape");
    const auto broadcast = [&](Strings at) {
      at.erase(at.begin(), at.end() - rank);
      for (const int axis : *source.stretched) at[axis] = "0";
      return at;
    };
    for (const Element& element : elements_) {
      const std::string type = type_of(element, options_.packed_inputs);
      const std::string typed = getter + std::string(element.suffix);
      // Most code uses none of the typed reads, and glslang's time goes by the prelude's length.
      if (!prelude_.text.code().contains(element.suffix)) continue;
      add("{} {}({}) {{ return {}; }}", type, typed, joined(axes(rank, "const int ")),
          read_all(element, number, axes(rank), std::identity()));
      if (rank > 1)
        add("{0} {1}(const {2} c) {{ return {1}({3}); }}", type, typed, coordinates_type(rank),
            joined(parts_of(rank)));
      add("{} {}AtOutCoords{}() {{ {} return {}; }}", type, getter, element.suffix, obstacle,
          source.stretched ? read_all(element, number, output_coordinates(), broadcast) : type + "(0)");
      prelude_.usages[typed] =
          fmt::format("{0} has rank {1}, so {2} takes {1} int coordinates", name, rank, typed);
    }
    add_sampler(number, name, extents);
  }

  void add_sampler(int number, const std::string& name, const Strings& extents) {
    const int rank = length(extents);
    const std::string sampler = "sample" + capitalised(name);
    prelude_.usages[sampler] = fmt::format(
        "{} has rank {}; sample with (row, column), (row, column, channel) or "
        "(image, row, column, channel)",
        name, rank);
    if (rank < 2 || rank > 4 || !prelude_.text.code().contains("sample")) return;
    const int row = rank == 4 ? 1 : 0;
    Strings parameters = axes(rank, "const int ");
    parameters[row] = "const float row";
    parameters[row + 1] = "const float column";
    const auto corner = [&](std::string_view y, std::string_view x) {
      Strings at = axes(rank);
      at[row] = y;
      at[row + 1] = x;
      return read(elements[0], number, at);
    };
    // A corner of weight zero stays out, so that a NaN beside a pixel's centre does not spread to it.
    add(R"(float {}({}) {{
  vec2 p = clamp(vec2(row, column), vec2(0), vec2({}, {}) - 1.0), f = fract(p);
  ivec2 a = ivec2(p);
  float top = {}, bottom = {};
  if (f.y != 0.0) {{ top = mix(top, {}, f.y); bottom = mix(bottom, {}, f.y); }}
  return f.x != 0.0 ? mix(top, bottom, f.x) : top;
}})",
        sampler, joined(parameters), extents[row], extents[row + 1], corner("a.x", "a.y"),
        corner("a.x + 1", "a.y"), corner("a.x", "a.y + 1"), corner("a.x + 1", "a.y + 1"));
  }

  /// Uniforms come last, so that their names cannot disturb the rest.
  void add_uniform(int source, const std::string& name, const UniformType& type) {
    const Element& element = *std::ranges::find(elements, type.dtype, &Element::dtype);
    const std::string items = joined(each(std::max(type.length, 1), [&](int item) {
      return fmt::format("{}({})", type.element, joined(each(type.components, [&](int i) {
                           return read(element, source, {std::to_string(item * type.components + i)});
                         })));
    }));
    uniforms_ +=
        fmt::format(fmt::runtime(type.length == 0 ? "{0} {1} = {2};\n" : "{0}[] {1} = {0}[]({2});\n"),
                    type.element, name, items);
  }

  void add_output(int output) {
    const std::string setter = "set" + capitalised(options_.outputs[output]);
    const bool packed = options_.packed_output;
    const std::string name = signature_.tiled ? setter + "At" : setter;
    const Strings at = signature_.tiled ? axes(rank_, "const int ") : Strings();
    for (const Element& element : elements_) {
      std::string writes;
      for (int lane = 0; lane < (packed ? 4 : 1); ++lane) {
        const std::optional<Strings> place = packed ? lane_of(axes(rank_), lane) : axes(rank_);
        if (!place) continue;
        writes += write(element, output, signature_.tiled ? *place : Strings{std::to_string(lane)},
                        packed ? fmt::format("value[{}]", lane) : "value");
      }
      const std::string value = fmt::format("const {} value", type_of(element, packed));
      add("void {}({}) {{ {} }}", name, joined(at, {value}), writes);
      if (at.size() > 1) {
        add("void {0}(const {1} c, {2}) {{ {0}({3}); }}", name, coordinates_type(rank_), value,
            joined(parts_of(rank_), {"value"}));
      }
    }
    const std::string_view value =
        packed ? "a vec4, because the output is packed" : "a scalar, unless packed_output is set";
    prelude_.usages[setter] = signature_.tiled ? fmt::format("the tiled form writes with {}At", setter)
                                               : fmt::format("{} takes {}", setter, value);
    prelude_.usages[setter + "At"] =
        signature_.tiled ? fmt::format("{} takes {} int coordinates and {}", name, rank_, value)
                         : "that belongs to the tiled form; give the call `groups`";
  }

  Prelude& prelude_;
  const KernelOptions& options_;
  const Signature& signature_;
  int rank_;
  std::vector<Element> elements_;
  std::set<std::string> stubs_;
  std::string functions_;
  std::string uniforms_;
  /// In the tiled form, the statement that refuses a use of the output's coordinates.
  std::string tiled_;
};

}  // namespace

std::optional<Stub> stub_named(std::string_view name) {
  constexpr std::array prefixes{"tensel_coordinate", "tensel_output_extent", "tensel_input_extent",
                                "tensel_read_",      "tensel_write_",        "tensel_refuse"};
  for (int i = 0; i < length(prefixes); ++i) {
    if (name.starts_with(prefixes.at(i))) return static_cast<Stub>(i);
  }
  return std::nullopt;
}

UniformType::UniformType(std::string_view name, const std::string& text) {
  static const std::regex pattern(R"((float|int|uint|bool|([iub]?vec|mat)([234])) ?(?:\[([1-9]\d{0,3})\])?)");
  std::smatch match;
  const bool known = std::regex_match(text, match, pattern);
  if (known) {
    element = match[1];
    for (const Element& candidate : elements) {
      if (element == candidate.scalar || match[2].str() == candidate.vector) dtype = candidate.dtype;
    }
    if (match[3].matched) components = std::stoi(match[3]) * (match[2] == "mat" ? std::stoi(match[3]) : 1);
    if (match[4].matched) length = std::stoi(match[4]);
  }
  if (!known || scalars() > most_uniform_length) {
    fail<ValueError>(
        "kernel: the uniform {} cannot have the type '{}'; use float, int, uint or bool, a vector, mat2 to "
        "mat4, or an array such as int[3], of at most {} numbers",
        name, text, most_uniform_length);
  }
}

std::string capitalised(std::string name) {
  if (name[0] >= 'a' && name[0] <= 'z') name[0] += 'A' - 'a';
  return name;
}

Prelude::Prelude(const Text& text, const KernelOptions& options, const Signature& signature)
    : text(text), block(signature.rank, 1) {
  if (options.packed_output) std::fill(block.end() - std::min(signature.rank, 2), block.end(), 2);
  glsl = Author(*this, options, signature).run();
}

std::vector<u32> Prelude::compile() const {
  try {
    return compile_glsl(glsl + "#line 1\n" + text.code() + "\n", {"kernel", true});
  } catch (const ValueError& error) {
    static const std::regex first_fault(
        R"(ERROR: (?:\d+:(\d{1,9}): )?(?:'([^'\n]{0,200})' : +)?([^\n]{0,400}(?:\n {4}[^\n]{1,200})?))");
    std::cmatch match;
    if (!std::regex_search(error.what(), match, first_fault)) throw;
    const int line = match[1].matched ? std::stoi(match[1]) : 0;
    std::string message = match[3];
    message.erase(message.find_last_not_of(' ') + 1);
    if (match[2].length() > 0) message = fmt::format("'{}': {}", match[2].str(), message);
    if (const auto usage = usages.find(match[2]); usage != usages.end()) message += "; " + usage->second;
    if (match[2].str().starts_with("non-opaque uniforms"))
      message = "declare uniforms in the Kernel's `uniforms`, not in its code";
    if (line >= Text::first_prelude_line)
      message = "the name of an input, output or uniform clashes with GLSL or the dialect: " + message;
    throw ValueError(text.report(line, message));
  }
}

}  // namespace tensel::kernel
