#!/usr/bin/env bash
# Installs what is missing, builds skysift, and extracts features.
#
#   scripts/run.sh [VIDEO...] [OPTION...]
#
# The arguments go to `skysift run features`. With none, it renders a clip and takes that.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
leave_sudo "$@"

# render_clip FILE: three seconds of drifting and turning over a landscape made of noise at four scales.
render_clip() {
  local cells seed=0 layers="" filter
  for cells in 16 48 160 480; do
    layers+="color=gray:size=${cells}x${cells}:duration=1:rate=1,format=gbrp,"
    layers+="noise=all_seed=$((++seed)):all_strength=100:all_flags=u,"
    layers+="scale=1920:1920:flags=bicubic[layer$seed];"
  done
  filter="${layers}[layer1][layer2][layer3][layer4]mix=inputs=4,normalize,format=yuv420p,"
  filter+="hue=s=0.5,eq=contrast=1.8,loop=loop=89:size=1,settb=1/30,setpts=N,"
  filter+="crop=1600:1600:x=100*t:y=60*t,rotate=angle=0.05*t:out_w=1280:out_h=720"

  say "Rendering $1"
  ffmpeg -nostdin -loglevel error -y -filter_complex "$filter" -r 30 -frames:v 90 \
    -c:v libx264 -preset veryfast -crf 20 -f mp4 "$1.part"
  mv "$1.part" "$1"
}

install_build_packages python3-venv  # The README installs the client in an environment.
build release skysift

if (($# == 0)); then
  clip=$ROOT/build/sample.mp4
  [[ -f $clip ]] || render_clip "$clip"
  set -- "$clip"
fi
exec "$ROOT/build/bin/skysift" run features "$@"
