#!/usr/bin/env bash
# Checks the format, lints, and checks types. Run scripts/test.sh first: this needs its build.
source "$(dirname "$0")/common.sh"

apt_install git clang-format-22 clang-tidy-22
pip_install ruff==0.17.9 mypy==2.5.0

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

step clang-format
sources '*.cpp' '*.h' | xargs -0 clang-format-22 --dry-run --Werror

step ruff
"$python" -m ruff check
"$python" -m ruff format --check

step mypy
"$python" -m mypy
sources 'examples/*.py' 'benchmarks/*.py' | xargs -0 "$python" -m mypy

step clang-tidy
# Only for its compile commands and precompiled headers: Clang cannot read GCC's.
configure_clang build-lint -DTENSEL_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python"
ninja -C build-lint -t targets all | grep -o '^[^:]*\.pch' | xargs ninja -C build-lint --quiet
# The units, most of which are a folder's files together.
"$python" -c '
import json
print(*sorted({unit["file"] for unit in json.load(open("build-lint/compile_commands.json"))}), sep="\n")
' | grep -v -e cmake_pch -e /site-packages/ | xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 -p build-lint --quiet --extra-arg=-fno-caret-diagnostics

step "No findings"
