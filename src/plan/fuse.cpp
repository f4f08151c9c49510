// Walks a group from its root down to its buffers, and writes what it meets as a problem's formulas.
#include "plan/fuse.h"

#include <algorithm>
#include <numeric>

#include "core/containers.h"
#include "core/fail.h"
#include "index/placement.h"
#include "plan/rows.h"

namespace tensel::plan {
namespace {

using index::Coordinates;
using schedule::Step;

class Fuser {
 public:
  Fuser(const graph::Snapshot& snapshot, const Partition& partition, const Group& group,
        const Options& options, const Target& target)
      : snapshot_(snapshot),
        entries_(snapshot.entries),
        partition_(partition),
        group_(group),
        options_(options),
        target_(target) {}

  Fused run() {
    problem().wide = options_.wide;
    const graph::Node& root = *entries_[group_.root].node;
    const index::Placement placement = placement_of(group_.root);
    if (target_.gathers()) problem().gather = gather(placement);
    const Coordinates at = group_.anchor ? fuse_around(*group_.anchor) : fuse_map(root, placement);
    problem().input_slots = length(fused_.inputs);
    for (int i = 0; i < length(problem().siblings); ++i)
      problem().siblings[i].output.slot = problem().input_slots + 1 + i;
    problem().output = {problem().input_slots, root.dtype, position_of(group_.root, at), {}};
    if (!group_.anchor) span_positions();
    if (auto* kernel = std::get_if<schedule::KernelFamily>(&problem().family)) add_outputs_and_grid(*kernel);
    if (problem().wide && group_.anchor) check_extents(*group_.anchor);
    return std::move(fused_);
  }

 private:
  struct Known {
    Read read;
    int step;
  };

  schedule::Problem& problem() { return fused_.problem; }

  index::Placement placement_of(int node) {
    const graph::Node& own = *entries_[node].node;
    index::Placement placement(partition_.layout_of(snapshot_, node), own.shape, own.dtype);
    meet(placement.size(), own.shape);
    return placement;
  }

  index::Expr position_of(int node, Coordinates at) {
    const auto lodging = partition_.lodgings.find(node);
    if (lodging == partition_.lodgings.end()) return placement_of(node).position(at);
    for (int axis = 0; axis < length(at); ++axis) at[axis] = at[axis] + lodging->second.corner[axis];
    return placement_of(lodging->second.whole).position(at);
  }

  Coordinates span(const Shape& shape) {
    problem().extents.assign(shape.begin(), shape.end());
    return index::coordinates_of(shape);
  }

  [[nodiscard]] schedule::Gather gather(const index::Placement& placement) const {
    schedule::Gather gather{placement.size(), {}, {}};
    gather.coordinates = placement.coordinates(index::Expr::coordinate(0, placement.size()), gather.held);
    for (auto view = group_.views.rbegin(); view != group_.views.rend(); ++view)
      gather.coordinates = std::get<graph::Reindex>(entries_[*view].recipe).view.source(gather.coordinates);
    return gather;
  }

  /// A map that gathers has the output's positions for its domain, so loads in the same order need no
  /// division.
  void span_positions() {
    std::optional<schedule::Gather>& gather = problem().gather;
    if (!gather) return;
    problem().transform([&](const index::Expr& expr) { return expr.substitute(gather->coordinates); });
    gather->coordinates = span({gather->positions.offset()});
    problem().output.position = gather->coordinates.front();
    problem().loaded = {};
  }

  Coordinates fuse_map(const graph::Node& root, const index::Placement& placement) {
    // Writing a block's padding too keeps its stores whole.
    Coordinates at = span(options_.zero_padding ? root.shape : placement.padded_shape());
    for (int axis = 0; axis < length(at); ++axis) problem().loaded.require_below(at[axis], root.shape[axis]);
    problem().source = formula(group_.root, at);
    problem().result = {{Step::Kind::computed, root.dtype, 0, {}}};
    for (const int sibling : group_.siblings) {
      problem().siblings.push_back(
          {formula(sibling, at), {0, entries_[sibling].node->dtype, placement_of(sibling).position(at), {}}});
    }
    return at;
  }

  Coordinates fuse_around(int anchor) {
    if (!group_.reductions.empty()) return fuse_rows();
    const graph::Snapshot::Entry& entry = entries_[anchor];
    const auto* kernel = std::get_if<graph::Kernel>(&entry.recipe);
    Coordinates at = span(entry.node->shape);
    if (kernel != nullptr) {
      problem().family = schedule::KernelFamily{kernel->body, fuse_inputs(entry), {kernel->output}};
    } else if (const auto* routine = std::get_if<graph::Routine>(&entry.recipe)) {
      problem().family = schedule::RoutineFamily{routine->family,
                                                 fuse_inputs(entry),
                                                 {routine->numbers.begin(), routine->numbers.end()},
                                                 entry.node->dtype};
    } else if (const auto* scan = std::get_if<graph::Scan>(&entry.recipe)) {
      problem().family = schedule::ScanFamily{scan->combine, {scan->axis}, scan->exclusive, scan->reverse};
    } else {
      const auto& blur = std::get<graph::BoxBlur>(entry.recipe);
      problem().family =
          schedule::BlurFamily{blur.radius ? *blur.radius : options_.radii.at(anchor), blur.alpha};
    }
    if (kernel == nullptr && problem().parts().empty()) problem().source = formula(entry.inputs[0], at);
    for (const int view : group_.views)
      at = std::get<graph::Reindex>(entries_[view].recipe).view.invert(at, problem().stored);
    problem().result = formula(group_.root, at);
    return at;
  }

  Coordinates fuse_rows() {
    const graph::Snapshot::Entry& anchor = entries_[group_.reductions.back()];
    const Shape& shape = snapshot_.shape(anchor.inputs[0]);
    check_size(anchor.inputs[0]);
    const Coordinates at = span(shape);
    schedule::ReduceFamily family{std::get<graph::Reduce>(anchor.recipe).axes, {}, group_.keeps_rows};
    index::Expr place = 0;
    for (const int axis : family.axes) place = place * shape[axis] + at[axis];
    for (const int node : group_.reductions) {
      const graph::Combine combine = std::get<graph::Reduce>(entries_[node].recipe).combine;
      family.reductions.push_back({combine, formula(entries_[node].inputs[0], at)});
      if (combine == graph::Combine::argmax || combine == graph::Combine::argmin) {
        family.place = find_or_add(problem().indices, place);
        family.place_dtype = entries_[node].node->dtype;
      }
      fused_.operations.push_back(name_of(entries_[node].recipe));
    }
    problem().family = std::move(family);
    Coordinates root = root_coordinates(snapshot_, group_, problem().stored);
    problem().result = formula(group_.root, root);
    return root;
  }

  static schedule::Problem part_over(const Shape& shape) {
    schedule::Problem part;
    part.family = schedule::KernelFamily{};
    part.extents.assign(shape.begin(), shape.end());
    part.small = element_count(shape) <= schedule::Problem::small_elements;
    return part;
  }

  std::vector<schedule::Problem> fuse_inputs(const graph::Snapshot::Entry& entry) {
    const auto* kernel = std::get_if<graph::Kernel>(&entry.recipe);
    std::vector<schedule::Problem> parts;
    for (int i = 0; i < length(entry.inputs); ++i) {
      const Shape& shape = snapshot_.shape(entry.inputs[i]);
      parts.push_back(part_over(shape));
      if (kernel != nullptr && kernel->body->reads[i] == 0) continue;
      parts.back().source = formula(entry.inputs[i], index::coordinates_of(shape));
      parts.back().loads = std::exchange(problem().loads, {});
      parts.back().indices = std::exchange(problem().indices, {});
      parts.back().conditions = std::exchange(problem().conditions, {});
    }
    return parts;
  }

  void add_outputs_and_grid(schedule::KernelFamily& family) {
    for (const int sibling : group_.siblings) {
      const graph::Node& node = *entries_[sibling].node;
      const index::Placement placement(node.layout, node.shape, node.dtype);
      schedule::Problem& part = family.parts.emplace_back(part_over(node.shape));
      part.result = {{Step::Kind::computed, node.dtype, 0, {}}};
      part.input_slots = problem().input_slots;
      part.output = {part.input_slots + length(family.outputs),
                     node.dtype,
                     placement.position(index::coordinates_of(node.shape)),
                     {}};
      family.outputs.push_back(std::get<graph::Kernel>(entries_[sibling].recipe).output);
    }
    if (family.body->is_tiled()) {
      family.parts.push_back(part_over(std::get<graph::Kernel>(entries_[*group_.anchor].recipe).groups));
    }
  }

  schedule::Formula formula(int node, const Coordinates& at) {
    known_.clear();
    const int last = step_for({node, at, {}});
    // A view or a patch may lead back to an earlier step.
    if (last != length(steps_) - 1) add({Step::Kind::cast, steps_[last].dtype, 0, {last}});
    return std::exchange(steps_, {});
  }

  int add(Step step) {
    steps_.push_back(std::move(step));
    return length(steps_) - 1;
  }

  void meet(i64 elements, const Shape& shape) {
    check_elements(elements, shape, target_);
    if (elements > target_.narrow_elements) problem().wide = true;
  }

  void check_size(int node) { meet(snapshot_.elements(node), snapshot_.shape(node)); }

  /// Maps, reductions and scans take axes of any length. Other families hold a coordinate in 32 bits.
  void check_extents(int anchor) {
    const graph::Recipe& recipe = entries_[anchor].recipe;
    if (std::holds_alternative<graph::Reduce>(recipe) || std::holds_alternative<graph::Scan>(recipe)) return;
    Shape extents = problem().limits();
    for (const schedule::Problem& part : problem().parts()) extents.append_range(part.limits());
    for (const i64 extent : extents) {
      if (extent <= most_narrow_elements) continue;
      fail<MemoryError>("{}: {} elements along one axis are past the limit of {}; work on it in parts",
                        name_of(recipe), extent, most_narrow_elements);
    }
  }

  int step_for(const Read& read) {
    const auto found = std::ranges::find_if(known_, [&](const Known& known) {
      return known.read.node == read.node && known.read.at == read.at &&
             read.needed.implies(known.read.needed);
    });
    if (found != known_.end()) return found->step;
    check_size(read.node);
    const int step = make_step(read);
    known_.push_back({read, step});
    return step;
  }

  u64 add_load(const Read& read) {
    schedule::Access access{find_or_add(fused_.inputs, read.node),
                            entries_[read.node].node->dtype,
                            placement_of(read.node).position(read.at),
                            {}};
    access.needed = read.needed;
    problem().loads.push_back(std::move(access));
    return problem().loads.size() - 1;
  }

  int make_step(const Read& read) {
    const int node = read.node;
    const graph::Recipe& recipe = entries_[node].recipe;
    const DType dtype = entries_[node].node->dtype;
    const bool is_made_here =
        node == group_.root || (!group_.anchor && std::ranges::contains(group_.siblings, node));
    if (!is_made_here && partition_.buffered[node]) return add({Step::Kind::load, dtype, add_load(read), {}});
    if (const auto reduction = std::ranges::find(group_.reductions, node);
        reduction != group_.reductions.end())
      return add({Step::Kind::computed, dtype, static_cast<u64>(reduction - group_.reductions.begin()), {}});
    if (node == group_.anchor) {
      fused_.operations.push_back(name_of(recipe));
      return add({Step::Kind::computed, dtype, 0, {}});
    }
    if (const auto* iota = std::get_if<graph::Iota>(&recipe))
      return add({Step::Kind::index,
                  dtype,
                  static_cast<u64>(find_or_add(problem().indices, read.at[iota->axis])),
                  {}});
    if (const auto* constant = std::get_if<graph::Constant>(&recipe); constant != nullptr && options_.bake)
      return add({Step::Kind::constant, dtype, constant->bits, {}});
    if (entries_[node].inputs.empty())
      return add({Step::Kind::scalar, dtype, static_cast<u64>(find_or_add(fused_.scalars, node)), {}});
    const int step = combine_inputs(read);
    fused_.operations.push_back(name_of(recipe));
    return step;
  }

  int combine_inputs(const Read& own) {
    const graph::Recipe& recipe = entries_[own.node].recipe;
    const DType dtype = entries_[own.node].node->dtype;
    std::vector<Read> reads = reads_of(snapshot_, own.node, own.at);
    const index::Predicate patched = reads.back().needed;
    for (Read& read : reads) read.needed.require(own.needed);
    if (std::holds_alternative<graph::Overlay>(recipe)) {
      if (own.needed.implies(patched)) return step_for(reads[1]);
      if (reads[1].needed.never()) return step_for(reads[0]);
      problem().conditions.push_back(patched);
      const int condition = add({Step::Kind::holds, DType::bool_, problem().conditions.size() - 1, {}});
      return add({Step::Kind::select, dtype, 0, {condition, step_for(reads[1]), step_for(reads[0])}});
    }
    if (const auto* gather = std::get_if<graph::Gather>(&recipe)) {
      const int indices = step_for(reads[1]);
      const u64 load = add_load(reads[0]);
      Coordinates unit(own.at.size());
      unit[gather->axis] = 1;
      problem().loads[load].index_stride = placement_of(reads[0].node).position(unit);
      return add({Step::Kind::gather, dtype, load, {indices}});
    }

    std::vector<int> operands;
    for (const Read& read : reads) operands.push_back(step_for(read));
    const auto apply = [&](const ir::ScalarOp* op, std::vector<int> to) {
      return add({Step::Kind::apply, dtype, static_cast<u64>(op - ir::scalar_ops().data()), std::move(to)});
    };
    if (const auto* map = std::get_if<graph::Map>(&recipe)) return apply(map->op, operands);
    if (const auto* reduce = std::get_if<graph::Reduce>(&recipe)) {
      return std::accumulate(operands.begin() + 1, operands.end(), operands[0], [&](int total, int next) {
        return apply(scalar_op_of(reduce->combine), {total, next});
      });
    }
    if (std::holds_alternative<graph::Select>(recipe)) return add({Step::Kind::select, dtype, 0, operands});
    if (std::holds_alternative<graph::Bitcast>(recipe)) return add({Step::Kind::bitcast, dtype, 0, operands});
    return steps_[operands[0]].dtype == dtype ? operands[0] : add({Step::Kind::cast, dtype, 0, operands});
  }

  const graph::Snapshot& snapshot_;
  const std::vector<graph::Snapshot::Entry>& entries_;
  const Partition& partition_;
  const Group& group_;
  const Options& options_;
  const Target& target_;
  Fused fused_;
  schedule::Formula steps_;
  std::vector<Known> known_;
};

}  // namespace

void check_elements(i64 elements, const Shape& shape, const Target& target) {
  const i64 most = target.page_bytes > 0 ? schedule::most_wide_elements : most_narrow_elements;
  if (elements <= most) return;
  fail<MemoryError>("a tensor of shape {} is past the limit of {} elements; work on it in parts",
                    format_list(shape), most);
}

Fused fuse(const graph::Snapshot& snapshot, const Partition& partition, const Group& group,
           const Options& options, const Target& target) {
  return Fuser(snapshot, partition, group, options, target).run();
}

}  // namespace tensel::plan
