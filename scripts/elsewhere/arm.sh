#!/usr/bin/env bash
# Builds an environment in the given folder whose bin/python is Debian's for 64-bit ARM, emulated.
# It needs Debian 12 with qemu-user-static, and uv on PATH. Nothing outside the folder changes.
set -euo pipefail
qemu=$(command -v qemu-aarch64-static) || { echo "First: apt install qemu-user-static" >&2; exit 1; }
mkdir -p "$1"/{bin,debian,apt/lists/partial,apt/archives/partial}
home=$(realpath "$1")

if [ ! -x "$home/debian/usr/bin/python3.11" ]; then
  # With a state of its own, apt knows of no installed package, and leaves the host's alone.
  touch "$home/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o Dir::State="$home/apt" -o Dir::State::status="$home/apt/status" -o Dir::Cache="$home/apt")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends python3.11 libstdc++6
  for package in "$home"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$home/debian"
  done
fi

# Under the name of this script, so that the Pythons that a test starts are emulated too.
# The processor is that of a Raspberry Pi 5, and has none of the features that are slow to emulate.
cat >"$home/bin/python" <<SCRIPT
#!/bin/sh
exec "$qemu" -cpu cortex-a76 -L "$home/debian" -0 "$home/bin/python" "$home/debian/usr/bin/python3.11" "\$@"
SCRIPT
chmod +x "$home/bin/python"
printf 'home = %s\ninclude-system-site-packages = false\n' "$home/debian/usr/bin" >"$home/pyvenv.cfg"

packages=$home/lib/python3.11/site-packages
uv pip install --target "$packages" --python-platform aarch64-manylinux_2_36 --python-version 3.11 \
  --only-binary :all: --requirements pyproject.toml --group elsewhere
printf '%s\n' "$PWD" "$PWD/widgets" >"$packages/checkout.pth"
cp -r "$packages"/{etc,share} "$home"  # where Jupyter looks
