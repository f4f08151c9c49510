// Schedules a variant's problems, and writes out its launches.
#include "web/plans.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/containers.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "emit/glsl/emit.h"
#include "emit/text.h"
#include "emit/wgsl/emit.h"
#include "schedule/memory.h"

namespace tensel::web {
namespace {

using index::Atom;
using schedule::Parameter;
using Strings = std::vector<std::string>;

// The width of the blocks of fragments that GPUs commonly shade together.
constexpr i64 narrowest_texture = 8;

template <class Items>
std::string list(const Items& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

/// Writes expressions of the sizes or of the symbols, and names each part that may come again.
class Formulas {
 public:
  explicit Formulas(const Variant& variant) {
    for (int i = 0; i < length(variant.box); ++i) sizes_.push_back(name(fmt::format("n[{}]", i)));
    for (const Expr& symbol : variant.symbols) symbols_.push_back(name(of_sizes(symbol)));
  }

  std::string of_sizes(const Expr& expr) { return script(expr, sizes_); }
  std::string of_symbols(const Expr& expr) { return script(expr, symbols_); }
  std::string of_sizes(const std::vector<Expr>& exprs) {
    Strings scripts;
    for (const Expr& expr : exprs) scripts.push_back(of_sizes(expr));
    return list(scripts);
  }

  /// As a function's last parameters, each after a comma.
  [[nodiscard]] std::string definitions() const {
    std::string text;
    for (int i = 0; i < length(named_); ++i) text += fmt::format(",{}={}", name_of(i), named_[i]);
    return text;
  }

 private:
  static std::string name_of(int number) {
    return static_cast<char>('A' + number % 26) + (number < 26 ? "" : std::to_string(number / 26));
  }
  std::string name(const std::string& text) {
    return text.size() <= 2 ? text : name_of(find_or_add(named_, text));
  }

  std::string script(const Expr& expr, const Strings& symbols) {
    std::string text;
    for (const index::Term& term : expr.terms()) {
      Strings factors;
      if (std::abs(term.coefficient) != 1) factors.push_back(std::to_string(std::abs(term.coefficient)));
      for (const index::AtomPtr& atom : term.factors)
        factors.push_back(atom->is_leaf() ? symbols[atom->id] : name(script(*atom, symbols)));
      if (term.coefficient < 0 || !text.empty()) text += term.coefficient < 0 ? '-' : '+';
      text += fmt::to_string(fmt::join(factors, "*"));
    }
    if (text.empty()) return std::to_string(expr.offset());
    return expr.offset() == 0 ? text : fmt::format("{}{:+}", text, expr.offset());
  }

  std::string script(const Atom& atom, const Strings& symbols) {
    const std::string a = script(atom.a, symbols);
    const std::string b = script(atom.b, symbols);
    if (atom.kind == Atom::Kind::div) return fmt::format("div({},{})", a, b);
    if (atom.kind == Atom::Kind::mod) return fmt::format("{0}-div({0},{1})*({1})", a, b);
    return fmt::format("Math.{}({},{})", atom.kind == Atom::Kind::min ? "min" : "max", a, b);
  }

  Strings named_;
  Strings sizes_;
  Strings symbols_;
};

/// Its parameters are called `p`.
std::string literal_of(std::string_view shader) {
  constexpr std::string_view name = "parameters";
  std::string text = text::minify(shader);
  for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at))
    text.replace(at, name.size(), "p");
  return quote(text);
}

/// What the runtime's `compile` takes.
std::string kernel_of(const ir::ValidKernel& kernel, const Target& target) {
  if (!target.gathers()) return literal_of(wgsl::emit(kernel));
  Strings parts{literal_of(glsl::emit(kernel, target))};
  for (int i = 0; i < length(kernel->buffers); ++i)
    parts.push_back(kernel->buffers[i].written ? "0" : fmt::format("\"b{}_\"", i));
  return list(parts);
}

/// The kernels and schedules that a back end's variants share.
struct Library {
  Target target;
  Strings kernels;
  std::unordered_map<Digest, schedule::Schedule, Digest::Hash> schedules;
  std::unordered_map<Digest, int, Digest::Hash> numbers;

  const schedule::Schedule& schedule(const schedule::Problem& problem) {
    const Digest digest = problem.digest();
    if (!schedules.contains(digest)) schedules.emplace(digest, make_schedule(problem, target));
    return schedules.at(digest);
  }

  int number(const schedule::Stage& stage) {
    if (!numbers.contains(stage.digest))
      numbers.emplace(stage.digest, find_or_add(kernels, kernel_of(stage.kernel, target)));
    return numbers.at(stage.digest);
  }
};

/// In its text, `n` is the sizes, and `w` the words of each scalar argument.
class PlanWriter {
 public:
  PlanWriter(const Variant& variant, const Outside& outside, Library& library, Features& features)
      : variant_(variant),
        program_(variant.sample.draft.program),
        outside_(outside),
        first_own_(outside.arguments + length(outside.weights) + outside.streams),
        library_(library),
        features_(features),
        formulas_(variant) {
    for (int i = outside.arguments; i < length(variant.bytes); ++i)
      bytes_.push_back(formulas_.of_sizes(variant.bytes[i]));
    for (int i = 0; i < length(variant.sample.draft.tasks); ++i) add_task(i);
    for (const plan::Check& check : program_.checks) add_check(buffer_of(check.buffer), "8", check.message);
  }

  [[nodiscard]] std::vector<int> kernels() const {
    std::vector<int> kernels;
    for (const Launch& launch : launches_) find_or_add(kernels, launch.kernel);
    return kernels;
  }

  std::string text() {
    Strings outputs;
    for (int i = 0; i < length(program_.outputs); ++i) {
      kept_.insert(buffer_of(program_.outputs[i]));
      outputs.push_back(fmt::format("[{},{}]", buffer_of(program_.outputs[i]),
                                    formulas_.of_sizes(variant_.output_shapes[i])));
    }
    Strings launches(launches_.size());
    for (int i = length(launches_) - 1; i >= 0; --i) {
      const auto& [kernel, buffers, cleared, rest] = launches_[i];
      std::vector<int> freed;
      for (const std::vector<int>* used : {&buffers, &cleared})
        std::ranges::copy_if(*used, std::back_inserter(freed),
                             [&](int buffer) { return kept_.insert(buffer).second; });
      launches[i] = fmt::format("[{},{},{},{},{}]", kernel, list(buffers), rest, list(cleared), list(freed));
    }
    std::string more;
    if (features_.contains("layouts"))
      more = R"(,"stored":)" + formulas_.of_sizes(std::vector<Expr>{
                                   variant_.bytes.begin(), variant_.bytes.begin() + outside_.arguments});
    if (!checks_.empty()) more += R"(,"checks":)" + list(checks_);
    return fmt::format("(n,w{})=>(\n{{\"bytes\":{},\"launches\":{},\"outputs\":{}{}}}\n)",
                       formulas_.definitions(), list(bytes_), list(launches), list(outputs), more);
  }

 private:
  struct Launch {
    int kernel = 0;
    std::vector<int> buffers;
    std::vector<int> cleared;
    /// The grid and the parameters.
    std::string rest;
  };

  [[nodiscard]] int buffer_of(int drafted) const {
    const std::vector<Source>& sources = variant_.sample.sources;
    if (drafted >= length(sources)) return first_own_ + drafted - length(sources);
    const auto& [kind, number, digest] = sources[drafted];
    if (kind == Source::Kind::argument) return number;
    if (kind == Source::Kind::stream) return first_own_ - outside_.streams + number;
    return outside_.arguments +
           static_cast<int>(std::ranges::find(outside_.weights, digest) - outside_.weights.begin());
  }

  void add_check(int buffer, std::string_view bytes, std::string_view message) {
    features_.insert("checks");
    kept_.insert(buffer);
    checks_.push_back(fmt::format("[{},{},{}]", buffer, bytes, quote(message)));
  }

  void add_task(int number) {
    const plan::Task& task = variant_.sample.draft.tasks[number];
    const schedule::Schedule& schedule = library_.schedule(task.fused.problem);
    std::vector<int> slots;
    std::vector<int> cleared;
    for (const int buffer : task.slots) slots.push_back(buffer_of(buffer));
    for (const int buffer : task.cleared) cleared.push_back(buffer_of(buffer));
    for (const schedule::Scratch& scratch : schedule.scratch) {
      slots.push_back(first_own_ + length(bytes_));
      const std::string bytes = formulas_.of_symbols(scratch.bytes);
      // WebGL2 wants all that one draw writes to be equally large.
      const bool follows_output = scratch.alarm && library_.target.gathers();
      bytes_.push_back(follows_output ? bytes_[slots[task.fused.problem.input_slots] - first_own_] : bytes);
      if (scratch.zeroed) cleared.push_back(slots.back());
      if (scratch.alarm)
        add_check(slots.back(), bytes, "the driver cut a kernel's loop short; split its work");
    }
    for (const schedule::Stage& stage : schedule.stages) {
      Strings parameters;
      for (const Parameter& parameter : stage.parameters) parameters.push_back(script_for(parameter, number));
      parameters.resize(round_up(length(parameters), 4), "0");
      if (!cleared.empty()) features_.insert("clears");
      if (std::ranges::count(stage.kernel->buffers, true, &ir::Buffer::written) > 1 &&
          library_.target.gathers())
        features_.insert("attachments");
      Launch& launch = launches_.emplace_back(Launch{library_.number(stage), {}, std::exchange(cleared, {})});
      for (const int slot : stage.slots) launch.buffers.push_back(slots[slot]);
      launch.rest = fmt::format("{},{},{}", formulas_.of_symbols(stage.groups[0]),
                                formulas_.of_symbols(stage.groups[1]), list(parameters));
    }
  }

  std::string script_for(const Parameter& parameter, int task) {
    if (parameter.kind < Parameter::Kind::scalar_low) {
      if (parameter.expr.constant()) return fmt::format("{}", parameter.evaluate({}));
      std::string value = formulas_.of_symbols(parameter.expr);
      if (parameter.kind == Parameter::Kind::value) return value;
      features_.insert("division");
      return fmt::format("{}({})", parameter.kind == Parameter::Kind::reciprocal ? "reciprocal" : "shift",
                         value);
    }
    const std::vector<int>& arguments = variant_.sample.draft.tasks[task].fused.scalars;
    const i64 number = parameter.expr.offset();
    const int word = parameter.kind == Parameter::Kind::scalar_high ? 1 : 0;
    if (number < length(arguments)) return fmt::format("w[{}][{}]", arguments[number], word);
    const auto& [dtype, above, below, root] = variant_.constants[task][number - length(arguments)];
    return fmt::format("wordsOf({},{}(({})/({})))[{}]", array_type(dtype), root ? "Math.sqrt" : "",
                       formulas_.of_sizes(above), formulas_.of_sizes(below), word);
  }

  const Variant& variant_;
  const plan::Program& program_;
  const Outside& outside_;
  int first_own_;
  Library& library_;
  Features& features_;
  Formulas formulas_;
  Strings bytes_;
  Strings checks_;
  std::vector<Launch> launches_;
  /// Buffers that something later needs.
  std::set<int> kept_;
};

/// Makes the largest texture about square, if their sizes are fixed. Fragments are shaded in squares
/// and shared among processors by area, so a draw of a few long rows wastes most of the GPU.
Target with_square_textures(Target target, const std::vector<Variant>& variants, const Outside& outside) {
  if (!target.gathers() || target.for_many_sizes) return target;
  i64 bytes = outside.largest_weight;
  Library trial{target};
  for (const Variant& variant : variants) {
    for (const Expr& size : variant.bytes) bytes = std::max(bytes, size.range().hi);
    for (const plan::Task& task : variant.sample.draft.tasks) {
      for (const schedule::Scratch& scratch : trial.schedule(task.fused.problem).scratch)
        bytes = std::max(bytes, scratch.bytes.range().hi);
    }
  }
  const i64 side =
      i64{1} << ceil_div(ceil_log2(ceil_div(std::max<i64>(bytes, 1), schedule::vector_bytes)), 2);
  target.texture_width = std::clamp(side, narrowest_texture, target.texture_width);
  return target;
}

}  // namespace

std::string array_type(DType dtype) {
  if (dtype == DType::bool_) return "Uint8Array";
  if (is_float(dtype)) return fmt::format("Float{}Array", bits_of(dtype));
  return fmt::format("{}{}{}Array", size_of(dtype) == 8 ? "Big" : "", is_signed(dtype) ? "Int" : "Uint",
                     bits_of(dtype));
}

std::string write_plans(const std::vector<Variant>& variants, const Point& example, const Target& target,
                        const Outside& outside, Features& features) {
  Library library{with_square_textures(target, variants, outside)};
  Strings plans;
  std::vector<int> first;
  for (const Variant& variant : variants) {
    PlanWriter writer(variant, outside, library, features);
    const auto holds = [](index::Range range, i64 size) { return size >= range.lo && size <= range.hi; };
    if (std::ranges::equal(variant.box, example, holds)) first = writer.kernels();
    Strings box;
    for (const auto [lo, hi] : variant.box) box.push_back(list(Shape{lo, hi}));
    plans.push_back(fmt::format("[{},{}]", list(box), writer.text()));
  }
  return fmt::format("{{width:{},first:{},kernels:\n{}\n,variants:{}}}", library.target.texture_width,
                     list(first), list(library.kernels), list(plans));
}

}  // namespace tensel::web
