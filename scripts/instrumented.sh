# Sourced by sanitize.sh and fuzz.sh, which share one build with the address and undefined-behaviour sanitizers.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Takes a folder, the sanitizers and the targets. It does not optimise, which could remove a faulty access before it is
# checked.
build_with() {
  install_build_tools
  apt_install libclang-rt-22-dev llvm-22 libgtest-dev libgmock-dev librapidcheck-dev
  step "Building with sanitizers: $2"
  local flags="-O0 -gline-tables-only -fsanitize=$2 -fno-sanitize-recover=all" fuzzers=OFF
  if [[ $2 == *fuzzer* ]]; then fuzzers=ON; fi
  configure_clang "$1" -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_FLAGS_SANITIZE="$flags -D_GLIBCXX_ASSERTIONS" \
    -DTENSEL_BUILD_CLI=OFF -DTENSEL_BUILD_FUZZERS=$fuzzers
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:3}"
}

build_instrumented() { build_with build-sanitize address,undefined,fuzzer-no-link "$@"; }

export UBSAN_OPTIONS=print_stacktrace=1
