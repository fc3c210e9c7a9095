#!/usr/bin/env bash
# fetch.sh FOLDER [SUITE]: unpack PyTorch's own tests into FOLDER/test.
# They come from Debian's source package, through the mirror that apt is set up with. It needs no root.
set -euo pipefail
mkdir -p "$1/apt/lists/partial"
cd "$1"

mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
echo "deb-src $mirror ${2:-trixie} main" > apt/sources.list
apt=(apt-get --quiet -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
     -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt")
"${apt[@]}" update
"${apt[@]}" source --download-only pytorch
tar --extract --file pytorch_*.orig.tar.* --strip-components 1 --wildcards --no-wildcards-match-slash '*/test'
