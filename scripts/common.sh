# What the scripts share: installing what is missing, and the build. Sourcing this moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
python=$root/.venv/bin/python

step() { printf '\n== %s\n' "$*"; }

apt_get() {
  local as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# Asks for root only if one of the packages is missing.
apt_install() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. The equivalents of these Debian packages must be installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return; fi
  step "Installing ${missing[*]}"
  # One unreachable source of other software should not stop this.
  apt_get update || echo "Going on with the package lists at hand." >&2
  apt_get install --no-install-recommends "${missing[@]}" >/dev/null
}

pip_install() { "$python" -m pip install --quiet --disable-pip-version-check "$@"; }

# Installs the list of requirements that these keys lead to in pyproject.toml.
pip_install_listed() {
  "$python" -c '
import functools, sys, tomllib
with open("pyproject.toml", "rb") as file:
    print(*functools.reduce(dict.__getitem__, sys.argv[1:], tomllib.load(file)), sep="\n")
' "$@" | pip_install -r /dev/stdin
}

# GCC, CMake and Python are not among these, as Debian's are too old.
install_build_tools() {
  # glslang's CMake package names the programs of glslang-tools.
  apt_install ca-certificates ninja-build pkgconf \
    libvulkan-dev mesa-vulkan-drivers spirv-headers spirv-tools glslang-dev glslang-tools \
    libspirv-cross-c-shared-dev libfmt-dev libxxhash-dev libcli11-dev libspng-dev zlib1g-dev libjpeg-dev libexif-dev \
    libegl-dev libgles-dev libegl-mesa0 libgl1-mesa-dri libprotozero-dev nlohmann-json3-dev
  # The tests need onnxruntime, which has no build for a later Python. Tensel itself runs on those too.
  local preferred
  preferred=$(command -v "python$(<.python-version)" || echo python3)
  if [[ ! -x .venv/bin/pip ]]; then "${PYTHON:-$preferred}" -m venv .venv; fi
  pip_install_listed build-system requires
}

# One build makes the library, the command, the examples and the Python package. Takes options for CMake.
build() {
  step "Building"
  cmake -S . -B build -G Ninja --log-level=WARNING -DTENSEL_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python" "$@"
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  # Activating .venv then gives both the command and the package.
  ln -sf ../../build/bin/tensel .venv/bin/tensel
  echo "$root/build/python" >"$("$python" -c 'import site; print(site.getsitepackages()[0])')/tensel-build.pth"
}

# Configures a folder for Clang, with GCC's standard library. Takes further options for CMake.
configure_clang() {
  apt_install clang-22
  CXXFLAGS=--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)") cmake -S . -B "$@" -G Ninja --log-level=WARNING \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DTENSEL_BUILD_TESTS=ON
}

# Makes a wheel in the given folder from what `build` compiled, and puts the shared libraries that it needs in it.
make_wheel() {
  step "Making a wheel"
  pip_install auditwheel patchelf
  rm -rf build/wheel
  "$python" -m pip wheel . --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --wheel-dir build/wheel --config-settings build-dir=build
  PATH=$(dirname "$python"):$PATH "$python" -m auditwheel repair --wheel-dir "$1" build/wheel/*.whl
}
