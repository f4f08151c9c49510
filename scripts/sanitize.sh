#!/usr/bin/env bash
# Runs the C++ tests under the address, leak and undefined-behaviour sanitizers, and then those of threads under the
# thread sanitizer.
source "$(dirname "$0")/instrumented.sh"
export TENSEL_CACHE_DIR=''

build_instrumented tensel_tests
step "C++ tests"
LSAN_OPTIONS=suppressions=$root/tests/drivers_leaks.txt:print_suppressions=0 build-sanitize/tests/tensel_tests --gtest_brief=1

build_with build-threads thread tensel_tests
step "Tests of threads"
# Drivers are not instrumented, so their own locks and atomics cannot be seen.
TENSEL_VALIDATE=0 TSAN_OPTIONS=ignore_noninstrumented_modules=1 build-threads/tests/tensel_tests --gtest_brief=1 \
  --gtest_filter='Threads.*:Parallel*:DiskCache*:LongWork.*'
