// How long a launch will take, and its parts if that is too long for one submission.
#pragma once

#include "device/backend.h"
#include "plan/program.h"

namespace tensel::device {

/// Roughly the instructions that one invocation runs.
double instructions_of(const plan::Launch& launch);

/// How a launch is submitted.
struct Pace {
  Pace(const plan::Launch& launch, const Adapter& adapter);

  /// Appends the command, in parts if it must be.
  void add(Command command, std::vector<Command>& commands) const;

  /// Of one workgroup, as in `Command::effort`.
  double effort;
  /// The workgroups in a part, or 0 if the launch goes whole.
  i64 part = 0;
};

}  // namespace tensel::device
