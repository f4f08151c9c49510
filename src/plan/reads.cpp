// The primitives as maps between coordinates.
#include "plan/reads.h"

namespace tensel::plan {
namespace {

// A sum over the parts of a colour or a position is cheaper as arithmetic than as a kernel.
constexpr i64 longest_inline_row = 4;

}  // namespace

const Shape& input_shape(const graph::Snapshot& snapshot, int node) {
  return snapshot.shape(snapshot.entries[node].inputs[0]);
}

i64 row_length(const graph::Snapshot& snapshot, int node) {
  i64 count = 1;
  for (const int axis : std::get<graph::Reduce>(snapshot.entries[node].recipe).axes)
    count *= input_shape(snapshot, node)[axis];
  return count;
}

index::Coordinates row_of(const graph::Reduce& reduce, index::Coordinates at) {
  for (const int axis : reduce.axes) at[axis] = 0;
  return at;
}

bool is_anchor(const graph::Snapshot& snapshot, int node) {
  const graph::Recipe& recipe = snapshot.entries[node].recipe;
  if (const auto* reduce = std::get_if<graph::Reduce>(&recipe))
    return graph::scalar_op_of(reduce->combine) == nullptr || row_length(snapshot, node) > longest_inline_row;
  return std::holds_alternative<graph::Scan>(recipe) || std::holds_alternative<graph::BoxBlur>(recipe) ||
         std::holds_alternative<graph::Kernel>(recipe) || std::holds_alternative<graph::Routine>(recipe);
}

std::span<const int> operands_of(const graph::Snapshot::Entry& entry) {
  const bool first_only = std::holds_alternative<graph::BoxBlur>(entry.recipe) ||
                          std::holds_alternative<graph::Check>(entry.recipe);
  return std::span(entry.inputs).first(first_only ? 1 : entry.inputs.size());
}

std::vector<Read> reads_of(const graph::Snapshot& snapshot, int node, const index::Coordinates& at) {
  const graph::Snapshot::Entry& entry = snapshot.entries[node];
  std::vector<Read> reads;
  for (const int input : operands_of(entry)) reads.push_back({input, at, {}});
  if (const auto* reindex = std::get_if<graph::Reindex>(&entry.recipe)) {
    reads[0].at = reindex->view.source(at);
  } else if (const auto* overlay = std::get_if<graph::Overlay>(&entry.recipe)) {
    reads[1].at = overlay->view.invert(at, reads[1].needed);
  } else if (const auto* gather = std::get_if<graph::Gather>(&entry.recipe)) {
    for (int axis = 0; axis < length(at); ++axis) {
      if (axis == gather->axis || input_shape(snapshot, node)[axis] == 1) reads[0].at[axis] = 0;
    }
    reads[0].indexed = true;
  } else if (const auto* reduce = std::get_if<graph::Reduce>(&entry.recipe)) {
    reads.resize(row_length(snapshot, node), Read(reads[0]));
    for (int i = 0; i < length(reads); ++i) {
      i64 rest = i;
      for (auto axis = reduce->axes.rbegin(); axis != reduce->axes.rend(); ++axis) {
        reads[i].at[*axis] = rest % input_shape(snapshot, node)[*axis];
        rest /= input_shape(snapshot, node)[*axis];
      }
    }
  }
  return reads;
}

}  // namespace tensel::plan
