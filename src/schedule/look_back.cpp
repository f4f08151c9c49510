// The look-back of a single-pass scan.
#include "schedule/look_back.h"

#include <algorithm>

#include "core/fail.h"
#include "ir/words.h"

namespace tensel::schedule {
namespace {

using ir::Op;

constexpr u64 ready_flag = 1 << 16;
// Each record has cache lines to itself. Writing to a line that others poll is slow enough to cost a flat
// scan a sixth of its speed.
constexpr i64 line_words = 32;
// Each look takes a trip to the device's cache, so this is about 100 microseconds: far longer than a running
// workgroup needs. A driver that counts iterations runs on a processor, where helping beats waiting.
constexpr i64 patience = 256;
// A browser most often runs on a GPU, but may have such a driver.
constexpr i64 browser_patience = 32;
// Tiles in flight on a large GPU. A window that covers a chain's share of them begins at a finished tile.
constexpr i64 tiles_in_flight = 512;
// The looks that one invocation has in flight, and the partial results that one folds.
constexpr i64 most_looks = 4;
constexpr i64 most_folded = 16;

i64 choose_window(const Expr& chains, const Expr& tiles, i64 rows) {
  const i64 wanted = std::max(floor_pow2(tiles_in_flight / chains.range().hi), most_looks);
  return std::min({wanted, ceil_pow2(std::min(tiles.range().hi, wanted)), rows * most_looks});
}

Value all_ready(const Values& pieces) {
  Value flags = pieces.front();
  for (const Value piece : pieces) flags = flags & piece;
  return flags >= ready_flag;
}

}  // namespace

LookBack::LookBack(Writer& writer, const Combiner& combine, int slot, Expr chains, Expr tiles, i64 columns)
    : writer_(writer),
      combine_(combine),
      buffer_(ir::BufferAccess{writer.buffer(slot, "totals", true)}.encode()),
      chains_(std::move(chains)),
      tiles_(std::move(tiles)),
      columns_(columns),
      pieces_(i64{2} * length(to_words(combine.identity()))),
      record_words_(round_up(columns * pieces_, line_words)),
      window_(choose_window(chains_, tiles_, floor_pow2(writer.threads() / columns))),
      rows_(std::min(window_, floor_pow2(writer.threads() / columns))),
      edges_(writer, combine.identity(), columns),
      partials_(writer, combine.identity(), writer.threads()),
      late_(writer.allocate_shared(2)) {
  expect(rows_ > 0, "each column of a look-back has an invocation");
}

Expr LookBack::address(const Expr& chain, const Expr& record, const Expr& column) const {
  // The first line holds the ticket counter.
  return (record * chains_ + chain) * record_words_ + column * pieces_ + line_words;
}

Scratch LookBack::scratch() const { return {address(0, tiles_ * 2, 0) * 4, true}; }

Expr LookBack::claim_tile() {
  Expr group = writer_.launch(chains_ * tiles_);
  if (writer_.target().loop_budget == 0) return group;
  // Such a driver starts workgroups far out of order. Tickets keep the helping within its budget.
  const Value ticket = writer_.word(late_ + 1);
  writer_.when(writer_.value(writer_.thread()) == 0, [&] {
    writer_.shared_store(
        ticket, writer_.emit(Op::atomic_add, ir::Type::u32, {writer_.word(0), writer_.word(1)}, buffer_));
  });
  writer_.barrier();
  return writer_.bind(writer_.shared_load(ticket), group.range());
}

void LookBack::publish(const Expr& address, const State& total) {
  const Values words = to_words(total);
  for (int i = 0; i < pieces_; ++i) {
    const Value piece = extract_bits(words[i / 2], i % 2 * 16, 16) | ready_flag;
    writer_.emit(Op::atomic_store, ir::Type::none, {writer_.position(address + i), piece}, buffer_);
  }
}

Values LookBack::look(const Expr& address, Value wanted) {
  const LocalState pieces(Values(pieces_, writer_.word(0)));
  writer_.when(wanted, [&] {
    Values words;
    for (i64 i = 0; i < pieces_; ++i) {
      words.push_back(writer_.emit(Op::atomic_load, ir::Type::u32, {writer_.position(address + i)}, buffer_));
    }
    pieces.set(words);
  });
  return pieces.get();
}

State LookBack::await(const Expr& address, Value wanted, const Values& first_look, const Expr& tile) {
  const LocalState pieces(first_look);
  i64 looks = writer_.target().loop_budget == 0 ? patience : 1;
  if (writer_.target().in_browser) looks = browser_patience;
  writer_.when(wanted & ~all_ready(first_look), [&] {
    writer_.repeat(writer_.word(looks), [&](Value /*attempt*/) {
      pieces.set(look(address, writer_.truth(true)));
      if (looks > 1) writer_.leave_if(all_ready(pieces.get()));
    });
    writer_.when(~all_ready(pieces.get()), [&] {
      writer_.emit(Op::shared_atomic_min, ir::Type::u32, {writer_.word(late_), writer_.value(tile)});
    });
  });
  const Values found = pieces.get();
  Values words;
  for (i64 i = 0; i < pieces_; i += 2) words.push_back((found[i] & 0xffff) | (found[i + 1] << 16));
  return select(wanted, from_words(combine_.identity(), words), combine_.identity());
}

std::pair<State, State> LookBack::gather(const Expr& chain, const Expr& position) {
  struct Errand {
    Expr tile;
    Expr address;
    Value wanted;
    Values first_look;
  };
  const Expr row = writer_.thread() / columns_;
  std::vector<Errand> errands;
  for (i64 first = 0; first < window_; first += rows_) {
    const Expr tile = position - window_ + first + row;
    Predicate exists;
    exists.require_non_negative(tile);
    exists.require_below(row, rows_);
    const Expr at = address(chain, tile * 2 + 1 - min(row + first, 1), writer_.thread() % columns_);
    errands.push_back({tile, at, writer_.holds(exists), look(at, writer_.holds(exists))});
  }
  std::vector<State> found;
  for (const auto& [tile, at, wanted, first_look] : errands)
    found.push_back(await(at, wanted, first_look, tile));
  State sum = select(writer_.value(row) == 0, combine_.identity(), found.front());
  for (int i = 1; i < length(found); ++i) sum = combine_(sum, found[i]);
  return {sum, found.front()};
}

State LookBack::fold_rows(i64 count, i64 stride) const {
  State sum = partials_.get(writer_.thread());
  for (i64 i = 1; i < count; ++i)
    sum = combine_(sum, partials_.get(writer_.thread() + i * stride * columns_));
  return sum;
}

Value LookBack::resolve(const Expr& chain, const Expr& position) {
  const Expr& thread = writer_.thread();
  const auto in_first_rows = [&](i64 rows) { return writer_.value(thread) < writer_.word(rows * columns_); };
  writer_.when(writer_.value(thread) == 0,
               [&] { writer_.shared_store(writer_.word(late_), writer_.word(-1)); });
  writer_.barrier();
  writer_.when(in_first_rows(1), [&] { publish(address(chain, position * 2, thread), edges_.get(thread)); });
  const std::pair<State, State> gathered = gather(chain, position);
  partials_.put(thread, gathered.first);
  writer_.barrier();
  const Value late = writer_.shared_load(writer_.word(late_));
  i64 rows = rows_;
  while (rows > most_folded) {
    rows /= most_folded;
    writer_.when(in_first_rows(rows), [&] { partials_.put(thread, fold_rows(most_folded, rows)); });
    writer_.barrier();
  }
  writer_.when(in_first_rows(1), [&] {
    const State before = combine_(gathered.second, fold_rows(rows, 1));
    const State through = combine_(before, edges_.get(thread));
    writer_.when(late == -1, [&] { publish(address(chain, position * 2 + 1, thread), through); });
    edges_.put(thread, before);
  });
  writer_.barrier();
  return late;
}

}  // namespace tensel::schedule
