// Fitting a program to samples, checking it against others, and giving it symbols.
#include "web/general.h"

#include <algorithm>

#include "core/containers.h"

namespace tensel::web {
namespace {

using schedule::Problem;
using schedule::Step;
using Rule = General::Rule;

/// What of one problem may depend on sizes.
struct Outline {
  explicit Outline(Problem problem) {
    visit_sizes(
        problem, [&](const Piece& piece) { pieces.push_back(piece); },
        [&](const Step& step) { constants.push_back(step); });
  }
  std::vector<Piece> pieces;
  std::vector<Step> constants;
};

/// The positions of equal keys, largest group first.
template <class Key>
std::vector<std::vector<int>> group_by(const std::vector<Key>& keys) {
  std::vector<Key> seen;
  std::vector<std::vector<int>> groups;
  for (int i = 0; i < length(keys); ++i) {
    const int group = find_or_add(seen, keys[i]);
    groups.resize(seen.size());
    groups[group].push_back(i);
  }
  std::ranges::sort(groups, {}, [](const auto& group) { return std::pair(-length(group), group.front()); });
  return groups;
}

Shape counts_of(const Sample& sample) {
  Shape counts = sample.bytes;
  for (const Shape& shape : sample.output_shapes) counts.append_range(shape);
  for (const SizeStep& step : sample.steps) {
    if (step.kind == SizeStep::Kind::given) counts.push_back(step.value);
  }
  return counts;
}

bool follows(const Rule& rule, const Piece& piece, const Point& point) {
  std::vector<Expr> numbers;
  for (const Expr& number : rule.numbers) numbers.emplace_back(number.evaluate({}, point));
  for (const int position : rule.form.positive) {
    if (numbers[position].offset() < 1 && !rule.numbers[position].constant()) return false;
  }
  return agree(rule.form.with(numbers), piece);
}

/// The spelling of some samples may hold only for them, as when a stride is even. So each is tried on all.
std::optional<Rule> fit_piece(Fitter& fitter, const std::vector<Sample>& samples,
                              const std::map<int, Outline>& outlines, int number) {
  std::vector<int> rows;
  std::vector<Form> forms;
  std::vector<std::vector<int>> spellings;
  for (const auto& [row, outline] : outlines) {
    rows.push_back(row);
    spellings.push_back(forms.emplace_back(outline.pieces[number]).tokens);
  }
  for (const std::vector<int>& group : group_by(spellings)) {
    Rule rule{forms[group.front()], {}};
    for (int k = 0; k < length(rule.form.numbers) && length(rule.numbers) == k; ++k) {
      Fitter::Series series;
      for (const int member : group) series[rows[member]] = forms[member].numbers[k];
      if (const auto expr = fitter.fit(series)) rule.numbers.push_back(*expr);
    }
    const auto holds = [&](const auto& entry) {
      return follows(rule, entry.second.pieces[number], samples[entry.first].point);
    };
    if (rule.numbers.size() == rule.form.numbers.size() && std::ranges::all_of(outlines, holds)) return rule;
  }
  return std::nullopt;
}

std::optional<std::vector<Rule>> fit_pieces(Fitter& fitter, const std::vector<Sample>& samples,
                                            const std::map<int, Outline>& outlines) {
  std::vector<Rule> rules;
  for (int i = 0; i < length(outlines.begin()->second.pieces); ++i) {
    std::optional<Rule> rule = fit_piece(fitter, samples, outlines, i);
    if (!rule) return std::nullopt;
    rules.push_back(std::move(*rule));
  }
  return rules;
}

bool varies(const Rule& rule) {
  return !std::ranges::all_of(rule.numbers, [](const Expr& number) { return number.constant().has_value(); });
}

/// The product of all extents, modulo 2^64.
u64 volume_of(const std::vector<Rule>& rules, const Point& point) {
  u64 volume = 1;
  for (const Rule& rule : rules) {
    if (rule.form.role == Piece::Role::extent) volume *= rule.numbers.front().evaluate({}, point);
  }
  return volume;
}

/// Numbers that differ by a constant or a factor share a symbol, so that schedules see how they are related.
class Symbols {
 public:
  /// An extent or a divisor has been seen to be positive, which its expression's range may not show.
  void note(const Rule& rule) {
    for (int i = 0; i < length(rule.numbers); ++i) {
      const Expr& number = rule.numbers[i];
      if (number.constant()) continue;
      const auto [symbol, scale] = split(number);
      if (!std::ranges::contains(rule.form.positive, i) || scale < 0) continue;
      index::Range& range = ranges_[symbol];
      range.lo = std::max(range.lo, ceil_div(1 - number.offset(), scale));
      range.hi = std::min(range.hi, floor_div(INT32_MAX - number.offset(), scale));
    }
  }

  Piece piece(const Rule& rule) {
    std::vector<Expr> numbers = rule.numbers;
    for (Expr& number : numbers) {
      if (number.constant()) continue;
      const auto [symbol, scale] = split(number);
      number = Expr::symbol(symbol, ranges_[symbol]) * scale + number.offset();
    }
    return rule.form.with(numbers);
  }

  std::vector<Expr> definitions;

 private:
  std::pair<int, i64> split(const Expr& number) {
    const index::Range range = number.without_offset().range();
    const i64 scale = range.lo + range.hi < 0 ? -number.step() : number.step();
    std::vector<index::Term> terms(number.terms().begin(), number.terms().end());
    for (index::Term& term : terms) term.coefficient /= scale;
    const int symbol = find_or_add(definitions, Expr::sum(std::move(terms)));
    if (symbol == length(ranges_)) ranges_.push_back(definitions.back().range());
    return {symbol, scale};
  }

  std::vector<index::Range> ranges_;
};

}  // namespace

std::optional<General> General::fit(const Box& box, std::vector<Sample> samples) {
  std::vector<Digest> structures;
  for (const Sample& sample : samples) {
    Digester digester;
    for (const Shape& shape : sample.shapes) digester << shape.size();
    structures.push_back((digester << sample.skeleton).digest());
  }
  std::vector<Sample> alike;
  std::vector<Point> points;
  const std::vector<std::vector<int>> groups = group_by(structures);
  for (const int i : groups.front()) points.push_back(alike.emplace_back(std::move(samples[i])).point);
  const auto series_of = [&](const auto& number) {
    Fitter::Series series;
    for (int i = 0; i < length(alike); ++i) series[i] = number(i);
    return series;
  };

  General general;
  general.box_ = box;
  general.sample_ = alike.front();
  for (int i = 0; i < length(general.sample_.draft.program.checks); ++i) {
    // "... is out of range for an axis of extent 5" ends before a part that is not always true.
    std::string& message = general.sample_.draft.program.checks[i].message;
    const auto differs = [&](const Sample& other) {
      return other.draft.program.checks[i].message != message;
    };
    if (std::ranges::any_of(alike, differs)) message = message.substr(0, message.rfind(" for "));
  }
  Fitter fitter(box, points);
  for (int node = 0; node < length(general.sample_.shapes); ++node) {
    std::vector<Fitter::Series> extents;
    for (int axis = 0; axis < length(general.sample_.shapes[node]); ++axis)
      extents.push_back(series_of([&](int i) { return alike[i].shapes[node][axis]; }));
    fitter.learn_shape(extents);
  }
  std::vector<Shape> counts;
  std::ranges::transform(alike, std::back_inserter(counts), counts_of);
  for (int k = 0; k < length(counts.front()); ++k) {
    const std::optional<Expr> count = fitter.fit(series_of([&](int i) { return counts[i][k]; }));
    if (!count) return std::nullopt;
    general.counts_.push_back(*count);
  }
  for (int number = 0; number < length(general.sample_.draft.tasks); ++number) {
    std::optional<Task> task = fit_task(fitter, alike, number);
    if (!task) return std::nullopt;
    general.tasks_.push_back(std::move(*task));
  }
  return general;
}

std::optional<General::Task> General::fit_task(Fitter& fitter, const std::vector<Sample>& samples,
                                               int number) {
  std::map<int, Outline> outlines;
  for (int i = 0; i < length(samples); ++i) outlines.emplace(i, samples[i].draft.tasks[number].fused.problem);
  std::optional<std::vector<Rule>> pieces = fit_pieces(fitter, samples, outlines);
  if (!pieces) return std::nullopt;
  Task task{std::move(*pieces)};
  for (const Step& first : outlines.at(0).constants) {
    Fitter::Series series;
    for (const auto& [i, outline] : outlines)
      series[i] = static_cast<i64>(outline.constants[task.bits.size()].immediate);
    task.bits.push_back(first.immediate);
    std::optional<Quotient>& quotient = task.constants.emplace_back();
    if (is_constant(series)) continue;
    quotient = fitter.fit_constant(first.dtype, series);
    if (!quotient) return std::nullopt;
  }
  if (std::ranges::none_of(task.pieces, varies)) return task;

  // Axes that join at nearly all samples do so at any size. A split would depend on what divides a size.
  std::vector<Problem> joined;
  std::vector<Digest> skeletons;
  for (const Sample& sample : samples) {
    plan::simplify(joined.emplace_back(sample.draft.tasks[number].fused.problem), false);
    skeletons.push_back(skeleton_of(joined.back()));
  }
  const std::vector<int> alike = group_by(skeletons).front();
  if (4 * alike.size() < 3 * samples.size()) return std::nullopt;
  outlines.clear();
  for (const int i : alike) outlines.emplace(i, joined[i]);
  pieces = fit_pieces(fitter, samples, outlines);
  if (!pieces) return std::nullopt;
  task.joined = joined[alike.front()];
  task.joined_pieces = std::move(*pieces);
  return task;
}

bool General::matches(const Task& task, Problem problem, const Point& point) {
  const Outline outline(std::move(problem));
  for (int i = 0; i < length(task.pieces); ++i) {
    if (!follows(task.pieces[i], outline.pieces[i], point)) return false;
  }
  for (int i = 0; i < length(task.constants); ++i) {
    const std::optional<Quotient>& quotient = task.constants[i];
    if ((quotient ? quotient->bits(point) : task.bits[i]) != outline.constants[i].immediate) return false;
  }
  // Joining makes no new numbers but the extents.
  return !task.joined || volume_of(task.joined_pieces, point) == volume_of(task.pieces, point);
}

bool General::matches(const Sample& sample) const {
  if (sample.skeleton != sample_.skeleton) return false;
  const auto evaluate = [&](const Expr& count) { return count.evaluate({}, sample.point); };
  if (!std::ranges::equal(counts_, counts_of(sample), {}, evaluate)) return false;
  for (int i = 0; i < length(tasks_); ++i) {
    if (!matches(tasks_[i], sample.draft.tasks[i].fused.problem, sample.point)) return false;
  }
  return true;
}

Decisions General::decisions() const {
  const auto givens = std::ranges::count(sample_.steps, SizeStep::Kind::given, &SizeStep::kind);
  return {sample_.steps, {counts_.end() - givens, counts_.end()}};
}

Variant General::variant() const {
  Variant variant{box_, sample_};
  Symbols symbols;
  for (const Task& task : tasks_) {
    for (const Rule& rule : task.joined_pieces) symbols.note(rule);
  }
  for (int i = 0; i < length(tasks_); ++i) {
    const Task& task = tasks_[i];
    plan::Fused& fused = variant.sample.draft.tasks[i].fused;
    if (task.joined) {
      fused.problem = *task.joined;
    } else {
      plan::simplify(fused.problem, true);
    }
    std::vector<Quotient>& scalars = variant.constants.emplace_back();
    auto rule = task.joined_pieces.begin();
    auto constant = task.constants.begin();
    const auto on_piece = [&](Piece& piece) {
      if (task.joined) piece = symbols.piece(*rule++);
    };
    visit_sizes(fused.problem, on_piece, [&](Step& step) {
      const std::optional<Quotient>& quotient = *constant++;
      if (!quotient) return;
      step.kind = Step::Kind::scalar;
      step.immediate = fused.scalars.size() + scalars.size();
      scalars.push_back(*quotient);
    });
  }
  variant.symbols = std::move(symbols.definitions);
  auto count = counts_.begin() + length(sample_.bytes);
  variant.bytes.assign(counts_.begin(), count);
  for (const Shape& shape : sample_.output_shapes) {
    variant.output_shapes.emplace_back(count, count + length(shape));
    count += length(shape);
  }
  return variant;
}

}  // namespace tensel::web
