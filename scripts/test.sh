#!/usr/bin/env bash
# Installs what is missing, builds, and runs the C++ and Python tests. Arguments go to pytest.
source "$(dirname "$0")/common.sh"

install_build_tools
apt_install libgtest-dev libgmock-dev librapidcheck-dev vulkan-validationlayers
# Ubuntu offers Chromium only as a snap. Without it, the tests that need a browser say that they skipped.
if ! command -v chromium >/dev/null && grep -qx ID=debian /etc/os-release; then apt_install chromium; fi
pip_install_listed project optional-dependencies test
build -DTENSEL_BUILD_TESTS=ON -DTENSEL_WERROR="${TENSEL_WERROR:-OFF}"

step "C++ tests"
ctest --test-dir build --output-on-failure --no-tests=error

# Both runs replay one recording of TF.js.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TENSEL_TFJS_RECORDING=${TENSEL_TFJS_RECORDING:-$scratch/tfjs.json}
export TENSEL_COMMAND=$root/build/bin/tensel PYTHONPATH=$root/build/python
# A file's tests share one process, and so its fixtures and its kernels.
run_pytest() { "$python" -m pytest -q --numprocesses auto --maxprocesses 8 --dist loadfile "$@"; }

step "Python tests"
run_pytest "$@"
# Debian's Mesa and SPIRV-Tools are older than cooperative matrices.
if command -v micromamba >/dev/null; then
  step "Tests of cooperative matrices, on conda-forge's Mesa"
  mesa=$root/build/mesa
  if [[ ! -x $mesa/bin/spirv-val ]]; then micromamba create -qy -p "$mesa" -c conda-forge mesa-lavapipe spirv-tools; fi
  TENSEL_TEST_SPIRV_VAL=$mesa/bin/spirv-val "$(find build -name tensel_tests -type f)" --gtest_filter='Contract.*'
  VK_ICD_FILENAMES=$(echo "$mesa"/share/vulkan/icd.d/lvp_icd*.json) TENSEL_DEVICE=vulkan TENSEL_VALIDATE=0 TENSEL_TEST_MATRICES=1 \
    run_pytest tests/python/test_{matmul,conv,attention}.py
fi
step "Python tests on OpenGL ES, with only what WebGL2 has"
# Most shaders here run once, so llvmpipe need not optimise them. Status 5 says that the arguments chose no such test.
TENSEL_DEVICE=gles TENSEL_MINIMAL=1 MESA_GLES_VERSION_OVERRIDE=3.0 GALLIVM_PERF=nopt LP_NATIVE_VECTOR_WIDTH=128 \
  run_pytest -m "not once" "$@" || (($? == 5))
