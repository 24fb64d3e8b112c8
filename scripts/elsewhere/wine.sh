#!/usr/bin/env bash
# Builds an environment in the given folder whose bin/python is conda-forge's for Windows, in Wine.
# It needs Wine, binutils, micromamba and uv on PATH.
set -euo pipefail
wine=$(command -v wine) || { echo "First: apt install wine wine64" >&2; exit 1; }
mkdir -p "$1/bin"
home=$(realpath "$1")

if [ ! -f "$home/python/python.exe" ]; then
  micromamba create -y -q -p "$home/python" -c conda-forge --platform win-64 --no-pyc python=3.11
fi

# Wheels written in Rust ask this library for random bytes. Wine 8 has them only in an older one.
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/random.def"
ld -m i386pep --shared --entry 0 -o "$home/python/bcryptprimitives.dll" "$home/random.def"

# Wine's own C library lacks functions that NumPy calls, so Microsoft's takes its place.
# Python cannot start there with its output sent to a file, hence the pipe.
cat >"$home/bin/python" <<SCRIPT
#!/usr/bin/env bash
set -o pipefail
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
export WINEPREFIX="$home/wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
"$wine" "$home/python/python.exe" "\$@" </dev/null 2>&1 | cat
SCRIPT
chmod +x "$home/bin/python"

packages=$home/python/Lib/site-packages
uv pip install --target "$packages" --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
  --only-binary :all: --requirements pyproject.toml --group elsewhere
printf 'Z:%s\n' "$PWD" "$PWD/widgets" >"$packages/checkout.pth"
cp -r "$packages"/{etc,share} "$home/python"  # where Jupyter looks
