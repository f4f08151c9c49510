#!/usr/bin/env bash
# Uses each kind of package from outside the tree, as its user would. Run scripts/test.sh first: this packs its build.
# With --full, it also installs from a git URL and builds as a subdirectory, each of which compiles Tensel again, and
# imports the wheel beside PyTorch, ONNX and OpenCV.
source "$(dirname "$0")/common.sh"
if [[ $* != "" && $* != --full ]]; then
  echo "usage: $0 [--full]" >&2
  exit 2
fi

apt_install file dpkg-dev git
pip_install mypy==2.5.0
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
make_wheel "$outside"
cd "$outside"
cp "$root"/examples/{main_job.cpp,main_job.py,make_samples.py} "$root"/tests/install/* .
unset PYTHONPATH

# Makes the environment $1, installs the rest in it, and runs the main job there.
check_python() {
  "$python" -m venv --without-pip "$1"
  "$python" -m pip --python "$1/bin/python" install --quiet --disable-pip-version-check --no-compile "${@:2}"
  "$1/bin/python" make_samples.py
  "$1/bin/python" main_job.py picture.jpg array.npy
  "$1/bin/python" check_results.py
  check_command "$1/bin/tensel"
}

check_command() {
  "$1" blur picture.jpg -o blurred.png --radius 7
  wheel/bin/python -c 'import numpy as np; np.save("sums.npy", np.load("array.npy") * 2 + 1)'
  "$1" permute sums.npy -o sums.npy --axes 2,0,1
  "$1" cumsum sums.npy -o sums.npy --axis 1
  wheel/bin/python check_results.py
}

configure_consumer() { cmake -S . -B "$@" -G Ninja --log-level=WARNING; }

check_consumer() {
  cmake --build "$1" --parallel "$(nproc)"
  "$1/consumer" picture.jpg array.npy
  wheel/bin/python check_results.py
}

step "The wheel"
check_python wheel ./*.whl
wheel/bin/python check_wheel.py
# Strict mode refuses a package without types.
"$python" -m mypy --strict --python-executable wheel/bin/python main_job.py

step "cmake --install"
cmake --install "$root/build" --strip --prefix "$outside/installed" >/dev/null

step "CPack"
cpack --config "$root/build/CPackConfig.cmake" -G 'TGZ;DEB' -B "$outside/packages" >/dev/null
mkdir unpacked
tar -xf packages/*.tar.gz -C unpacked --strip-components=1
dpkg-deb --extract packages/*.deb debian
check_command debian/usr/bin/tensel
for prefix in installed unpacked debian/usr; do
  step "find_package in $prefix"
  configure_consumer "$prefix-consumer" -DCMAKE_PREFIX_PATH="$outside/$prefix"
  check_consumer "$prefix-consumer"
done

step "add_subdirectory"
configure_consumer nested -DTENSEL_SOURCE="$root"
ninja -C nested CMakeFiles/consumer.dir/main_job.cpp.o

if [[ $* == --full ]]; then
  check_consumer nested
  step "A git URL"
  check_python from-git "git+file://$root"
  step "Beside PyTorch, ONNX and OpenCV"
  "$python" -m pip --python wheel/bin/python install --quiet torch onnx opencv-python-headless
  wheel/bin/python check_wheel.py torch onnx cv2
  wheel/bin/python check_wheel.py tensel torch onnx cv2
fi
step "Every package works"
