// Index expressions with their numbers taken out, so that those of different sizes can be compared.
#pragma once

#include <functional>

#include "schedule/problem.h"

namespace tensel::web {

using index::Expr;

/// One expression, or the margins of one predicate.
struct Piece {
  enum class Role : std::uint8_t { value, extent, predicate };
  Role role = Role::value;
  std::vector<Expr> exprs;
};

/// A piece in prefix order. The order of its terms depends on their structure first, unlike an Expr's.
struct Form {
  Form() = default;
  explicit Form(const Piece& piece);

  /// The piece with other numbers, which may be symbols.
  [[nodiscard]] Piece with(std::span<const Expr> others) const;

  Piece::Role role = Piece::Role::value;
  std::vector<int> tokens;
  std::vector<i64> numbers;
  /// The positions in `numbers` of extents and divisors.
  std::vector<int> positive;
};

/// Whether two pieces with constant numbers mean the same. Unless they are spelled alike, that is judged at
/// the ends of their variables' ranges, at random places, and where a predicate changes.
bool agree(const Piece& a, const Piece& b);

/// Shows, always in the same order, all of a problem that may depend on sizes, and takes back any changes.
void visit_sizes(schedule::Problem& problem, const std::function<void(Piece&)>& on_piece,
                 const std::function<void(schedule::Step&)>& on_constant);

/// Of what `visit_sizes` does not show.
Digest skeleton_of(schedule::Problem problem);

}  // namespace tensel::web
