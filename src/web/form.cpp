// Taking expressions apart, putting them together, and comparing their values.
#include "web/form.h"

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

namespace tensel::web {
namespace {

using index::Atom;
using schedule::Problem;

constexpr int places_to_compare = 48;

void append(Form& form, const Form& part) {
  for (const int position : part.positive) form.positive.push_back(length(form.numbers) + position);
  form.tokens.append_range(part.tokens);
  form.numbers.append_range(part.numbers);
}

Form form_of(const Expr& expr, bool positive) {
  std::vector<Form> terms;
  for (const index::Term& term : expr.terms()) {
    Form& part = terms.emplace_back();
    part.tokens = {length(term.factors)};
    for (const index::AtomPtr& atom : term.factors) {
      part.tokens.insert(part.tokens.end(), {static_cast<int>(atom->kind), atom->id});
      if (atom->is_leaf()) {
        part.numbers.insert(part.numbers.end(), {atom->range.lo, atom->range.hi});
      } else {
        append(part, form_of(atom->a, false));
        append(part, form_of(atom->b, atom->kind == Atom::Kind::div || atom->kind == Atom::Kind::mod));
      }
    }
    part.numbers.push_back(term.coefficient);
  }
  std::ranges::sort(terms, {}, [](const Form& term) { return std::tie(term.tokens, term.numbers); });
  Form form;
  form.tokens = {length(terms)};
  form.numbers = {expr.offset()};
  if (positive && terms.empty()) form.positive = {0};
  for (const Form& term : terms) append(form, term);
  return form;
}

struct Reader {
  std::vector<int>::const_iterator token;
  std::span<const Expr>::iterator number;

  Expr expr() {
    Expr total = *number++;
    for (int terms = *token++; terms > 0; --terms) {
      Expr product = 1;
      for (int factors = *token++; factors > 0; --factors) product = product * atom();
      total = total + product * *number++;
    }
    return total;
  }

  Expr atom() {
    const auto kind = static_cast<Atom::Kind>(*token++);
    const int id = *token++;
    const bool is_leaf = kind == Atom::Kind::variable;
    const Expr a = is_leaf ? *number++ : expr();
    const Expr b = is_leaf ? *number++ : expr();
    return is_leaf ? Expr::variable(id, {a.range().lo, b.range().hi}) : apply(kind, a, b);
  }
};

void find_ranges(const Expr& expr, std::vector<index::Range>& ranges) {
  for (const index::Term& term : expr.terms()) {
    for (const index::AtomPtr& atom : term.factors) {
      find_ranges(atom->a, ranges);
      find_ranges(atom->b, ranges);
      if (!atom->is_leaf()) continue;
      ranges.resize(std::max(length(ranges), atom->id + 1));
      ranges[atom->id] = atom->range;
    }
  }
}

i64 value_of(const Piece& piece, const Shape& at) {
  if (piece.role != Piece::Role::predicate) return piece.exprs.front().evaluate(at);
  return std::ranges::all_of(piece.exprs, [&](const Expr& margin) { return margin.evaluate(at) >= 0; }) ? 1
                                                                                                        : 0;
}

void each_problem(Problem& problem, const std::function<void(Problem&)>& visit) {
  visit(problem);
  for (Problem& part : problem.parts()) each_problem(part, visit);
}

std::vector<schedule::Formula*> formulas_of(Problem& problem) {
  std::vector<schedule::Formula*> formulas{&problem.source, &problem.result};
  for (schedule::Sibling& sibling : problem.siblings) formulas.push_back(&sibling.result);
  if (auto* reduce = std::get_if<schedule::ReduceFamily>(&problem.family)) {
    for (schedule::Reduction& reduction : reduce->reductions) formulas.push_back(&reduction.source);
  }
  return formulas;
}

}  // namespace

Form::Form(const Piece& piece) : role(piece.role), tokens{length(piece.exprs)} {
  for (const Expr& expr : piece.exprs) append(*this, form_of(expr, role == Piece::Role::extent));
}

Piece Form::with(std::span<const Expr> others) const {
  Reader reader{tokens.begin() + 1, others.begin()};
  Piece piece{role, {}};
  while (length(piece.exprs) < tokens.front()) piece.exprs.push_back(reader.expr());
  return piece;
}

bool agree(const Piece& a, const Piece& b) {
  if (a.exprs == b.exprs) return true;
  std::vector<index::Range> ranges;
  for (const Piece* piece : {&a, &b}) {
    for (const Expr& expr : piece->exprs) find_ranges(expr, ranges);
  }
  std::mt19937_64 random(ranges.size());
  Shape previous;
  for (int i = 0; i < places_to_compare; ++i) {
    Shape at;
    for (const auto [lo, hi] : ranges) {
      const int choice = i < 2 ? i : static_cast<int>(random() % 4);
      const i64 span = choice < 2 ? std::min<i64>(hi - lo, i / 8) : hi - lo;
      const auto distance = static_cast<i64>(random() % static_cast<u64>(span + 1));
      at.push_back(choice == 1 ? hi - distance : lo + distance);
    }
    if (value_of(a, at) != value_of(b, at)) return false;
    // Bisecting reaches both sides of an edge between the two places.
    for (Shape near = at;
         a.role == Piece::Role::predicate && i > 0 && value_of(a, near) != value_of(a, previous);) {
      Shape middle = near;
      for (int k = 0; k < length(middle); ++k) middle[k] += (previous[k] - near[k]) / 2;
      if (middle == near) break;
      if (value_of(a, middle) != value_of(b, middle)) return false;
      (value_of(a, middle) == value_of(a, near) ? near : previous) = middle;
    }
    previous = at;
  }
  return true;
}

void visit_sizes(Problem& problem, const std::function<void(Piece&)>& on_piece,
                 const std::function<void(schedule::Step&)>& on_constant) {
  const auto value = [&](Expr& expr, Piece::Role role = Piece::Role::value) {
    Piece piece{role, {expr}};
    on_piece(piece);
    expr = piece.exprs.front();
  };
  const auto predicate = [&](index::Predicate& whole) {
    Piece piece{Piece::Role::predicate, whole.margins()};
    on_piece(piece);
    if (piece.exprs == whole.margins()) return;
    whole = {};
    for (const Expr& margin : piece.exprs) whole.require_non_negative(margin);
  };
  each_problem(problem, [&](Problem& part) {
    for (Expr& extent : part.extents) value(extent, Piece::Role::extent);
    for (schedule::Access* access : part.accesses()) {
      value(access->position);
      value(access->index_stride);
      predicate(access->needed);
    }
    for (Expr& index : part.indices) value(index);
    for (index::Predicate& condition : part.conditions) predicate(condition);
    predicate(part.loaded);
    predicate(part.stored);
    if (part.gather) {
      value(part.gather->positions, Piece::Role::extent);
      for (Expr& coordinate : part.gather->coordinates) value(coordinate);
      predicate(part.gather->held);
    }
    if (auto* blur = std::get_if<schedule::BlurFamily>(&part.family)) value(blur->radius);
    if (auto* call = std::get_if<schedule::RoutineFamily>(&part.family)) {
      for (Expr& number : call->numbers) value(number);
    }
    for (schedule::Formula* formula : formulas_of(part)) {
      for (schedule::Step& step : *formula) {
        if (step.kind == schedule::Step::Kind::constant) on_constant(step);
      }
    }
  });
}

Digest skeleton_of(Problem problem) {
  visit_sizes(
      problem, [](Piece& piece) { piece.exprs = {0}; }, [](schedule::Step& step) { step.immediate = 0; });
  // It only steers the choice of a kernel.
  each_problem(problem, [](Problem& part) { part.small = false; });
  return problem.digest();
}

}  // namespace tensel::web
