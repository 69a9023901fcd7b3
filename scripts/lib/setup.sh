# shellcheck shell=bash
# Shared by the scripts: moves to the project's root, and installs what is missing.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 1
# Packages are installed uncompiled, since few of their modules are used; those few must not compile each time.
unset PYTHONDONTWRITEBYTECODE
# Without a locale Python sets one for its children, and ccache would share nothing with the wheel's build.
export LANG=${LANG:-C.UTF-8}

# need_packages GROUP: installs the packages of scripts/packages/GROUP.txt on Debian 12. Elsewhere it
# names them, and lets the work go on in case they are there under other names.
need_packages() {
  local package missing=() as_root=()
  while read -r package; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done < <(grep -v '^#' "scripts/packages/$1.txt")
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || as_root=(sudo)
  if ! grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release || ! { ((EUID == 0)) || command -v sudo >/dev/null; }; then
    echo "Packages are installed only on Debian 12, as root or with sudo." >&2
    echo "If the next step fails, install your system's equivalents of: ${missing[*]}" >&2
    return 0
  fi
  echo "Installing: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_python NAME REQUIREMENT...: makes the virtual environment build/venv/NAME with those packages.
need_python() {
  local folder="build/venv/$1"
  shift
  [[ $(cat "$folder/requirements" 2>/dev/null) != "$*" ]] || return 0
  echo "Installing into $folder: $*" >&2
  python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --no-compile "$@"
  echo "$*" >"$folder/requirements"
}

need_torch() {
  need_python torch 'torch>=2.8' numpy ninja setuptools
  # In the sandbox nothing can be compiled for later.
  [[ -e build/venv/torch/compiled ]] || {
    build/venv/torch/bin/python -c 'import torch._inductor.compile_fx, torch.utils.cpp_extension, triton' 2>/dev/null
    touch build/venv/torch/compiled
  }
}

# need_python_beside_torch NAME REQUIREMENT...: as need_python, without a second copy of PyTorch. Its
# programs need the site-packages of build/venv/torch on PYTHONPATH.
need_python_beside_torch() {
  need_torch
  PYTHONPATH=$(echo "$PWD"/build/venv/torch/lib/python*/site-packages) need_python "$@"
}

# need_test_tools: the Python packages and the image that the tests run, after their Debian packages.
need_test_tools() {
  local cuda
  # One official MCP client for each era of the protocol.
  need_python test 'pytest>=8' 'pytest-xdist>=3.6' 'pyyaml>=6' 'mcp>=2,<3' 'scikit-build-core>=0.11' 'hatchling>=1.27' \
    jsonschema markdown-it-py playwright
  need_python mcp1 'mcp>=1.20,<2'
  need_torch
  need_python_beside_torch serve 'transformers[serving]>=5.27,<6' requests
  need_python ray 'ray[default]>=2.50'
  scripts/test-image
  if ! command -v nvcc >/dev/null; then
    need_python cuda 'nvidia-cuda-nvcc==13.0.*' 'nvidia-cuda-crt==13.0.*' 'nvidia-nvvm==13.0.*' \
      'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cccl==13.0.*'
    cuda=$(echo "$PWD"/build/venv/cuda/lib/python*/site-packages/nvidia/cu13)
    ln -sf libcudart.so.13 "$cuda/lib/libcudart.so" # a wheel cannot hold links
  fi
}

# run_tests ARGUMENT...: pytest, two tests at a time.
run_tests() {
  PATH="$PATH:$(echo "$PWD"/build/venv/cuda/lib/python*/site-packages/nvidia/cu13/bin)" \
    build/venv/test/bin/pytest --numprocesses 2 --dist loadgroup "$@"
}
