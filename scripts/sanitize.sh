#!/usr/bin/env bash
# Runs the C++ tests under the address, leak and undefined-behaviour sanitizers. Arguments go to GoogleTest.
source "$(dirname "$0")/instrumented.sh"

build_instrumented tensel_tests
step "C++ tests"
TENSEL_CACHE_DIR='' build-sanitize/tests/tensel_tests --gtest_brief=1 "$@"
