// Questions about a problem.
#include "schedule/problem.h"

#include <algorithm>

namespace tensel::schedule {
namespace {

Digester& operator<<(Digester& digester, const Access& access) {
  return digester << access.slot << access.dtype << access.position << access.order << access.dense_axes
                  << access.needed << access.index_stride;
}

Digester& operator<<(Digester& digester, const Formula& formula) {
  digester << formula.size();
  for (const Step& step : formula) digester << step.kind << step.dtype << step.immediate << step.operands;
  return digester;
}

}  // namespace

Shape Problem::limits() const {
  Shape result;
  for (const Expr& extent : extents) result.push_back(extent.range().hi);
  return result;
}

std::vector<int> Problem::streams() const {
  std::vector<int> result;
  for (const Step& step : source) {
    if (step.kind != Step::Kind::load) continue;
    // What is repeated along an axis comes from the caches, whatever its order.
    if (loads[step.immediate].order.size() >= output.order.size())
      result.push_back(static_cast<int>(step.immediate));
  }
  return result;
}

bool Problem::streams_follow_output() const {
  return std::ranges::all_of(streams(), [&](int load) { return loads[load].order == output.order; });
}

Digest Problem::digest() const {
  Digester digester;

  digester << family.index() << extents << input_slots << loaded << stored << small << wide << loads.size();
  if (const auto* scan = std::get_if<ScanFamily>(&family)) {
    digester << scan->combine << scan->axes << scan->exclusive << scan->reverse;
  }
  if (const auto* blur = std::get_if<BlurFamily>(&family)) digester << blur->radius << blur->alpha;
  if (const auto* kernel = std::get_if<KernelFamily>(&family); kernel != nullptr && kernel->body) {
    digester << kernel->body->digest << kernel->outputs;
    for (const Problem& part : kernel->parts) digester << part.digest();
  }
  if (const auto* reduce = std::get_if<ReduceFamily>(&family)) {
    digester << reduce->axes << reduce->keeps_rows << reduce->place << reduce->place_dtype
             << reduce->reductions.size();
    for (const Reduction& reduction : reduce->reductions) digester << reduction.combine << reduction.source;
  }
  if (const auto* call = std::get_if<RoutineFamily>(&family)) {
    call->routine->digest(digester << call->routine->name() << call->numbers << call->dtype);
    for (const Problem& part : call->parts) digester << part.digest();
  }
  for (const Access& access : loads) digester << access;
  digester << output << indices << conditions << source << result << siblings.size();
  for (const Sibling& sibling : siblings) digester << sibling.result << sibling.output;
  if (gather) digester << gather->positions << gather->coordinates << gather->held;
  return digester.digest();
}

std::vector<Access*> Problem::accesses() {
  std::vector<Access*> all{&output};
  for (Sibling& sibling : siblings) all.push_back(&sibling.output);
  for (Access& access : loads) all.push_back(&access);
  return all;
}

std::span<Problem> Problem::parts() {
  if (auto* kernel = std::get_if<KernelFamily>(&family)) return kernel->parts;
  if (auto* call = std::get_if<RoutineFamily>(&family)) return call->parts;
  return {};
}

void Problem::transform_conditions(const std::function<Expr(const Expr&)>& change) {
  for (Access& access : loads) access.needed = access.needed.transform(change);
  for (Expr& index : indices) index = change(index);
  for (Predicate& condition : conditions) condition = condition.transform(change);
  loaded = loaded.transform(change);
  stored = stored.transform(change);
}

void Problem::transform(const std::function<Expr(const Expr&)>& change) {
  for (Access* access : accesses()) access->position = change(access->position);
  transform_conditions(change);
}

u32 Parameter::evaluate(std::span<const i64> symbols) const {
  const i64 value = expr.evaluate({}, symbols);
  if (kind == Kind::value) return static_cast<u32>(value);
  // For x below 2^31, x / d is x * ceil(2^(31 + s) / d) >> (31 + s), where s = ceil(log2(d)).
  const int shift = ceil_log2(value);
  return static_cast<u32>(kind == Kind::reciprocal_shift ? shift : ceil_div(i64{1} << (31 + shift), value));
}

}  // namespace tensel::schedule
