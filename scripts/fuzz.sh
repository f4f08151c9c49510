#!/usr/bin/env bash
# Fuzzes the readers: scripts/fuzz.sh [SECONDS [TARGET...]]. By default, each of npy, onnx, glsl and module runs for
# ten minutes. The inputs that it has found, and any that fails, stay in build-sanitize/fuzz.
source "$(dirname "$0")/instrumented.sh"

seconds=${1:-600}
targets=("${@:2}")
if ((${#targets[@]} == 0)); then targets=(npy onnx glsl module); fi

build_instrumented "${targets[@]/#/fuzz_}"
pip_install numpy onnx
"$python" tests/fuzz/samples.py build-sanitize/fuzz
for target in "${targets[@]}"; do
  step "Fuzzing $target"
  # No input of this length has a reason to ask for so much memory at once.
  "build-sanitize/tests/fuzz/fuzz_$target" "build-sanitize/fuzz/$target" -artifact_prefix="build-sanitize/fuzz/$target-" \
    -max_total_time="$seconds" -max_len=8192 -malloc_limit_mb=256 -rss_limit_mb=4096 -verbosity=0 -print_final_stats=1
done
