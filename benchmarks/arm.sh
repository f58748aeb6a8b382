#!/bin/bash
# Enrols and listens with the `device` extra on emulated Cortex-A53 and A72, and compares the events with x86's.
# usage: arm.sh WORK_DIR [NETWORK_MODEL]        (on x86 Debian, as root, with qemu-user-static, in rtspk's environment)
# Emulation finds missing wheels and illegal instructions. Its timings say nothing about a Pi.
set -euo pipefail
project=$(dirname "$(dirname "$(realpath "$0")")")
work=$(realpath -m "$1")
mkdir -p "$work"/{lists/partial,cache/archives/partial,root/proc}
: >"$work/status"

apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
  -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends python3.11 libstdc++6 libgomp1 >/dev/null
for package in "$work"/cache/archives/*.deb; do dpkg-deb -x "$package" "$work/root"; done
python3 -m pip wheel -q --no-deps -w "$work" "$project"
python3 -m pip install -q --upgrade --target "$work/site" --python-version 3.11 --only-binary=:all: \
  --platform=manylinux{_2_28,_2_27,_2_26,2014}_aarch64 --constraint "$project/constraints.txt" "$(ls "$work"/rtspk-*.whl)[device]"
# onnxruntime crashes on the host's cpuinfo, which qemu would show.
for core in $(seq "$(nproc)"); do
  printf 'processor\t: %d\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' $((core - 1))
  printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n'
done >"$work/root/proc/cpuinfo"

on() {
  if [ "$1" = x86 ]; then
    python3 "${@:2}"
  else
    env -u OPENBLAS_CORETYPE PYTHONHOME="$work/root/usr" PYTHONPATH="$work/site" qemu-aarch64-static \
      -cpu "$1" -L "$work/root" "$work/root/usr/bin/python3.11" -P "${@:2}"
  fi
}
demo=$project/rtspk/data/demo
for cpu in x86 cortex-a53 cortex-a72; do
  rm -f "$work/$cpu.rtspk"
  for name in ana ben; do on $cpu -m rtspk enroll $name "$demo/$name.opus" --model "$work/$cpu.rtspk" >/dev/null; done
  on $cpu -m rtspk listen --input "$demo/conversation.opus" --model "$work/$cpu.rtspk" --json |
    sed 's/"score": [^,]*, //; s/"margin": [^,}]*//' >"$work/$cpu.events"
  on $cpu -c 'import rtspk.service.web.server, rtspk.service.wyoming.announce, rtspk.service.mqtt, rtspk.access.door'
  if [ -n "${2:-}" ]; then # a model with a network, and the demo's two people in it
    on $cpu -m rtspk listen --input "$demo/conversation.opus" --model "$2" | cut -c1-14 >>"$work/$cpu.events"
  fi
  grep -q identified "$work/$cpu.events"
  diff "$work/x86.events" "$work/$cpu.events"
  echo "$cpu: the same $(wc -l <"$work/$cpu.events") events, at the same times"
done
