// Kernels for targets that gather: invocation t reads what it likes, and makes texel t of what it writes.
#pragma once

#include "schedule/combiner.h"
#include "schedule/hooks.h"

namespace tensel::schedule {

inline constexpr int texel_words = vector_bytes / 4;

/// Works on a target with workgroups too, where a texel is 16 bytes of a buffer.
class TexelWriter : public Writer {
 public:
  TexelWriter(const Target& target, std::string name, const Expr& texels);

  [[nodiscard]] const Expr& texel() const { return texel_; }
  [[nodiscard]] const Expr& texels() const { return texels_; }
  /// Words that are left out are zeros.
  void put(int slot, std::string_view name, Values words);

 private:
  Expr texels_;
  Expr texel_;
};

/// The kernel that fills a problem's output. On a target with workgroups, an invocation stores a run of
/// elements along the output's fastest axis, at the start of the axes that the output does not depend on.
class OutputWriter : public TexelWriter {
 public:
  OutputWriter(const Target& target, std::string name, const Problem& problem);

  /// Where in the domain each element of the texel lies. Padding and the storage's end are not valid.
  [[nodiscard]] const Points& lanes() const { return lanes_; }
  /// Passes what the family computed for each lane through the result's formula. Padding becomes zeros.
  void put_results(const Values& computed);

  /// Where the last axis is the channels: the pixels that the lanes lie in, without that axis.
  [[nodiscard]] std::vector<Coordinates> pixels() const;
  /// `put_results`, from all the channels of each of those.
  void put_pixels(const std::vector<Values>& channels);

 private:
  void find_run();

  const Problem& problem_;
  Points lanes_;
  std::vector<Predicate> held_;
};

/// Scratch memory with a state at each coordinate of a box, in row-major order.
class StateGrid {
 public:
  /// Adds itself to the schedule's scratch. A state takes whole texels.
  StateGrid(Schedule& schedule, const Problem& problem, std::vector<Expr> extents, int words)
      : StateGrid(schedule, problem, std::move(extents), words, 1) {}
  /// The same, but states of one or two words share a texel with their neighbours along the last axis.
  static StateGrid bundled(Schedule& schedule, const Problem& problem, std::vector<Expr> extents, int words);
  /// A bundled grid of words whose texels run down bands of the texture. Fragments are shaded in squares, so
  /// a few long ones in a single row would leave most lanes idle.
  static StateGrid banded(Schedule& schedule, const Problem& problem, std::vector<Expr> extents,
                          const Target& target);

  [[nodiscard]] const std::vector<Expr>& extents() const { return extents_; }
  [[nodiscard]] Expr texels() const;

  /// The coordinates of the first state that the invocation makes, all of them, and its store of those
  /// joined.
  Coordinates own(TexelWriter& writer) const;
  Points own_points(TexelWriter& writer) const;
  void put(TexelWriter& writer, const State& state) const;
  /// States with the types of `like`; garbage where a point is not valid.
  std::vector<State> get(Writer& writer, const Points& points, const State& like) const;
  State get(Writer& writer, const Point& point, const State& like) const {
    return get(writer, Points{point}, like).front();
  }

 private:
  StateGrid(Schedule& schedule, const Problem& problem, std::vector<Expr> extents, int words, i64 bundle,
            i64 row = 0);
  /// The extents, with the last counted in bundles.
  [[nodiscard]] std::vector<Expr> bundles() const;

  int slot_;
  std::vector<Expr> extents_;
  i64 texels_each_;
  i64 bundle_;
  /// The texture's width if the grid is banded, and otherwise 0.
  i64 row_;
};

/// The choice that `number` names; the last if it names none.
Value pick(Writer& writer, const Expr& number, const Values& choices);

Schedule gather_scan(const Problem& problem, const ScanFamily& scan, const Target& target);
/// Whether a target with workgroups is better off without them, in a form that is far shorter.
bool prefers_gather(const Problem& problem, const Target& target);
/// Whether little more is known of the extents than that their product is small, so that one kernel must do.
bool has_vague_extents(const Problem& problem);
/// As `prefers_gather`, for a blur of any size that has no narrow form.
bool prefers_gather_blur(const Problem& problem, const Target& target);
Schedule gather_blur(const Problem& problem, const BlurFamily& blur, const Target& target);
Schedule gather_user_kernel(const Problem& problem, const KernelFamily& kernel, const Target& target);

}  // namespace tensel::schedule
