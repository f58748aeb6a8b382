#!/bin/bash
# Installs or upgrades the rtspk service on 64-bit Raspberry Pi OS. Voices and settings are kept.
# usage: sudo device/install.sh [--network]        (--network downloads the speaker network without asking)
set -euo pipefail
umask 022
source=$(dirname "$(dirname "$(realpath "$0")")")
model=/var/lib/rtspk/model.rtspk
settings=/etc/rtspk/rtspk.toml
password=/etc/rtspk/web-password

fail() {
  echo "install.sh: $1" >&2
  exit 1
}

# A 32-bit system can run a 64-bit kernel, so uname cannot tell.
[ "$(getconf LONG_BIT)" = 64 ] ||
  fail "this system is 32-bit, for which there is no onnxruntime; install the 64-bit Raspberry Pi OS"
[ "$(id -u)" = 0 ] || fail "run it with sudo"

apt-get update -qq
packages=(python3-venv libportaudio2 alsa-utils)
if apt-cache show python3-lgpio >/dev/null 2>&1; then packages+=(python3-lgpio); fi
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
/usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  fail "rtspk needs Python 3.11 or later, as in Raspberry Pi OS Bookworm"

getent group rtspk >/dev/null || groupadd --system rtspk
id rtspk >/dev/null 2>&1 || useradd --system --gid rtspk --home-dir /var/lib/rtspk --shell /usr/sbin/nologin rtspk
for group in audio gpio dialout input; do
  if getent group "$group" >/dev/null; then usermod --append --groups "$group" rtspk; fi
done

# lgpio comes from the system's packages.
/usr/bin/python3 -m venv --system-site-packages /opt/rtspk
/opt/rtspk/bin/pip install --quiet --constraint "$source/constraints.txt" "${source}[device]"
ln -sfn /opt/rtspk/bin/rtspk /usr/local/bin/rtspk

install -d -o rtspk -g rtspk -m 2770 /var/lib/rtspk
install -d /etc/rtspk
[ -e "$settings" ] || install -m 644 "$source/device/rtspk.toml" "$settings"
# Once only: whoever then turns the page off is not overruled by an upgrade.
if [ ! -e "$password" ] && ! grep -Eq '^[[:space:]]*(\[[[:space:]]*web[[:space:]]*\]|web[[:space:]]*[.=])' "$settings"; then
  install -m 640 -g rtspk /dev/null "$password"
  /usr/bin/python3 -c 'import secrets; print("-".join(secrets.token_hex(2) for _ in range(4)))' >"$password"
  printf '\n[web]\nhost = "0.0.0.0"\npassword_file = "%s"\n' "$password" >>"$settings"
fi
if [ "${SUDO_USER:-root}" != root ]; then
  usermod --append --groups rtspk "$SUDO_USER"
  # From now on every command uses the service's model, so voices enrolled before move there.
  own=$(getent passwd "$SUDO_USER" | cut -d: -f6)/.local/share/rtspk/model.rtspk
  if [ ! -e "$model" ] && [ -f "$own" ]; then
    for suffix in "" .access; do # the door record goes with its model
      [ -f "$own$suffix" ] || continue
      install -o rtspk -g rtspk -m 660 "$own$suffix" "$model$suffix"
      rm "$own$suffix"
      echo "Moved $own$suffix to $model$suffix."
    done
  fi
fi
if [ ! -e "$model" ]; then
  answer=no
  if [ "${1:-}" = --network ]; then
    answer=yes
  elif [ -t 0 ]; then
    read -r -p "Download the speaker network (28 MB)? It is far better in a room [Y/n]: " answer || answer=no
  fi
  if [[ $answer == [Nn]* ]] || ! /opt/rtspk/bin/rtspk init --network campplus --model "$model" >/dev/null; then
    echo "Going on with the bundled model, which misses most short commands in a room."
    /opt/rtspk/bin/rtspk init --model "$model" >/dev/null
  fi
  chown rtspk:rtspk "$model"
fi

install -m 644 "$source/systemd/rtspk.service" /etc/systemd/system/
systemctl enable --quiet rtspk
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl restart rtspk
fi
echo "rtspk is installed. To use its commands, log in again, which puts you in its group."
if grep -qx "password_file = \"$password\"" "$settings"; then
  echo "Open http://$(hostname).local:8350 (or http://$(hostname -I | cut -d' ' -f1):8350) and log in with: $(cat "$password")"
fi
