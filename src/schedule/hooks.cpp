// Expands the hooks into accesses and arithmetic.
#include "schedule/hooks.h"

#include "core/fail.h"

namespace tensel::schedule {
namespace {

Point restrict_to(const Predicate& region, Point point) {
  point.valid.require(region.substitute(point.coordinates));
  return point;
}

Points restrict_to(const Predicate& region, Points points) {
  if (region.always()) return points;
  for (Point& point : points) point = restrict_to(region, std::move(point));
  return points;
}

std::vector<Lane> lanes_of(const Access& access, const Points& points) {
  std::vector<Lane> lanes;
  for (const Point& point : points) {
    lanes.push_back({access.position.substitute(point.coordinates), point.valid});
    lanes.back().valid.require(access.needed.substitute(point.coordinates));
  }
  return lanes;
}

}  // namespace

Values Hooks::read(const Access& access, const Points& points, const Values& indices) {
  std::vector<Lane> lanes = lanes_of(access, points);
  // Lanes that share an index share its variable, so that a row is still read in vectors.
  std::map<ir::Id, Expr> variables;
  for (int i = 0; i < length(indices); ++i) {
    const auto [entry, added] = variables.try_emplace(indices[i].id);
    const i64 most = indices[i].type() == ir::Type::u32 ? INT32_MAX : most_wide_elements;
    if (added) entry->second = writer_.bind(indices[i], {0, most});
    lanes[i].position = lanes[i].position + entry->second * access.index_stride;
  }
  const int buffer = writer_.buffer(access.slot, fmt::format("input{}", access.slot), false);
  return load_lanes(writer_, buffer, access.dtype, lanes);
}

Values Hooks::read(int load, const Points& points) {
  return read(problem_.loads[load], restrict_to(problem_.loaded, points));
}

Value Hooks::compute(const Formula& formula, const Step& step, const Point& point, const Values& operands) {
  const DType from = step.operands.empty() ? step.dtype : formula[step.operands[0]].dtype;
  switch (step.kind) {
    case Step::Kind::index:
      return writer_.value(problem_.indices[step.immediate].substitute(point.coordinates),
                           ir::register_type(step.dtype));
    case Step::Kind::holds:
      return writer_.holds(problem_.conditions[step.immediate].substitute(point.coordinates));
    case Step::Kind::scalar: return writer_.scalar(static_cast<int>(step.immediate), step.dtype);
    case Step::Kind::constant: return ir::element_constant(writer_, step.dtype, step.immediate);
    case Step::Kind::cast: return ir::cast(operands[0], from, step.dtype);
    case Step::Kind::bitcast: return ir::unpack_element(step.dtype, ir::pack_elements(from, operands));
    case Step::Kind::select: return select(operands[0], operands[1], operands[2]);
    case Step::Kind::apply: return ir::apply(ir::scalar_ops()[step.immediate], from, operands);
    case Step::Kind::load:
    case Step::Kind::gather:
    case Step::Kind::computed: break;
  }
  unreachable();
}

Values Hooks::run(const Formula& formula, const Points& points, const std::vector<Values>& computed) {
  // Every load is issued before any arithmetic waits for one.
  std::vector<Values> results(formula.size());
  for (int s = 0; s < length(formula); ++s) {
    const Step& step = formula[s];
    if (step.kind == Step::Kind::computed) results[s] = computed[step.immediate];
    if (step.kind != Step::Kind::load) continue;
    const auto found = provided_.find(static_cast<int>(step.immediate));
    results[s] = found != provided_.end() ? found->second : read(problem_.loads[step.immediate], points);
  }
  for (int s = 0; s < length(formula); ++s) {
    const Step& step = formula[s];
    if (step.kind == Step::Kind::gather)
      results[s] = read(problem_.loads[step.immediate], points, results[step.operands[0]]);
    for (int i = length(results[s]); i < length(points); ++i) {
      Values operands;
      for (const int operand : step.operands) operands.push_back(results[operand][i]);
      results[s].push_back(compute(formula, step, points[i], operands));
    }
  }
  return results.back();
}

Values Hooks::load(const Points& points) { return evaluate(problem_.source, points, {}); }

Values Hooks::evaluate(const Formula& formula, const Points& points, const std::vector<Values>& computed) {
  return run(formula, restrict_to(problem_.loaded, points), computed);
}

Value Hooks::exists(const Point& point) { return writer_.holds(restrict_to(problem_.loaded, point).valid); }

Values Hooks::result_of(const Points& points, const std::vector<Values>& computed) {
  return run(problem_.result, restrict_to(problem_.stored, points), computed);
}

void Hooks::write(const Access& output, const Points& points, const Values& results) {
  const int number = output.slot - problem_.input_slots;
  const std::string name = number == 0 ? "output" : fmt::format("output{}", number);
  store_lanes(writer_, writer_.buffer(output.slot, name, true), output.dtype,
              lanes_of(output, restrict_to(problem_.stored, points)), results);
}

void Hooks::store(const Points& points, const Values& computed) {
  // All are computed before the first store opens a branch, so that they share their work.
  const Values own = result(points, computed);
  std::vector<Values> others;
  for (const Sibling& sibling : problem_.siblings) others.push_back(evaluate(sibling.result, points, {}));
  write(points, own);
  for (int i = 0; i < length(others); ++i) write(problem_.siblings[i].output, points, others[i]);
}

bool fill_vectors(const Access& access, const Points& points, i64 width) {
  std::vector<Expr> positions;
  for (const Point& point : points) positions.push_back(access.position.substitute(point.coordinates));
  return fill_vectors(positions, width);
}

}  // namespace tensel::schedule
