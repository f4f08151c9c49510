// One program for a box of sizes, generalised from samples.
#pragma once

#include "web/decisions.h"
#include "web/form.h"
#include "web/trace.h"

namespace tensel::web {

/// A program that is ready for its schedules. Its expressions are of the sizes, except those in problems.
struct Variant {
  Box box;
  /// Its problems are simplified, and their numbers are constants or made of `symbols`.
  Sample sample;
  std::vector<Expr> symbols;
  /// For each task, the launch scalars that follow its arguments.
  std::vector<std::vector<Quotient>> constants;
  /// As in the sample.
  std::vector<Expr> bytes;
  std::vector<std::vector<Expr>> output_shapes;
};

/// Every number of the samples' program as an expression of the sizes. That is a guess, until `matches` has
/// confirmed it throughout the box.
class General {
 public:
  /// Nothing if the samples share no structure, or a number follows no rule that can be found.
  static std::optional<General> fit(const Box& box, std::vector<Sample> samples);

  /// Of a sample that it was made from.
  [[nodiscard]] const Point& point() const { return sample_.point; }
  /// Whether at the sample's point it computes what the sample does. It need not be spelled alike: the
  /// planner simplifies further where an extent is 1, or a multiple of another.
  [[nodiscard]] bool matches(const Sample& sample) const;
  [[nodiscard]] Decisions decisions() const;
  [[nodiscard]] Variant variant() const;

  struct Rule {
    Form form;
    std::vector<Expr> numbers;
  };

 private:
  struct Task {
    std::vector<Rule> pieces;
    /// Absent for a constant that is the same everywhere.
    std::vector<std::optional<Quotient>> constants;
    std::vector<u64> bits;
    /// If any piece varies: the problem with its axes joined, and the pieces of that.
    std::optional<schedule::Problem> joined;
    std::vector<Rule> joined_pieces;
  };

  static std::optional<Task> fit_task(Fitter& fitter, const std::vector<Sample>& samples, int number);
  static bool matches(const Task& task, schedule::Problem problem, const Point& point);

  Box box_;
  Sample sample_;
  std::vector<Expr> counts_;
  std::vector<Task> tasks_;
};

}  // namespace tensel::web
