#!/bin/sh
# fresh-root.sh DIRECTORY SUITE [COMMAND]
#
# Runs `make setup demo` and `make setup test`, or COMMAND, on a copy of the tracked files in a minimal Debian
# SUITE. The root, DIRECTORY/SUITE.img, is made from the mirror that apt uses here. Later runs use it again, so
# remove it to start afresh. This needs root's privileges.
set -eu

directory=$(realpath -m "$1") suite=$2 command=${3:-make setup demo && make setup test}
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "$*" >&2
	exit 1
}

# All mounts, debootstrap's too, are made in a namespace that ends with this script, so none can leak.
if [ -z "${FRESH_ROOT_UNSHARED:-}" ]; then
	[ "$(id -u)" = 0 ] || die "A fresh root needs root's privileges."
	sh tools/packaging/packages.sh install fresh-root
	FRESH_ROOT_UNSHARED=1 exec unshare --mount --propagation private sh test/fresh-root.sh "$directory" "$suite" "$command"
fi

# The root is a sparse disk image, and not a tree, because make would take some of its files (invoke-rc.d) for its own
# dependency files. The image is renamed when it is whole, so an interrupted bootstrap is never used.
root=$directory/mounted image=$directory/$suite.img
mkdir -p "$root"
if [ -e "$image" ]; then
	mount -o loop "$image" "$root"
else
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | head -n 1)
	[ -n "$mirror" ] || die "apt knows no Debian mirror here. Has 'apt-get update' been run?"
	rm -f "$image.partial"
	truncate -s 8G "$image.partial"
	mkfs.ext4 -q "$image.partial"
	mount -o loop "$image.partial" "$root"
	debootstrap --variant=minbase --include=make "$suite" "$root" "$mirror"
	mv "$image.partial" "$image"
fi

# The root's apt reaches the mirror as this machine's does.
cp /etc/hosts /etc/resolv.conf "$root/etc/"
apt-config dump | sed -nE '/^Acquire::(https?::Proxy|Check-)/p' >"$root/etc/apt/apt.conf.d/99outside"

mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"

# The copy is in memory, so each run builds from nothing.
mkdir -p "$root/src" "$root/outside"
mount -t tmpfs -o mode=755 src "$root/src"
git ls-files -z >"$root/src/.tracked"
tar -c --null -T "$root/src/.tracked" -f "$root/src/.tar"
tar -x --no-same-owner -C "$root/src" -f "$root/src/.tar"

# Unlike chroot, pivot_root lets the cases make user namespaces.
cd "$root"
pivot_root . outside
hash -r
umount --lazy /outside
cd /src
exec env -i HOME=/root PATH=/usr/sbin:/usr/bin ${CK_RUN_SUITE:+"CK_RUN_SUITE=$CK_RUN_SUITE"} \
	${CK_RUN_CASE:+"CK_RUN_CASE=$CK_RUN_CASE"} sh -c "$command"
