#!/bin/sh
# deb.sh DIR VERSION: packs the tree that `make deb` installed in DIR/debian/wallprof.
set -eu
version=$2
root=$1/debian/wallprof
install -Dm644 LICENSE "$root/usr/share/doc/wallprof/copyright"
install -m644 README.md docs/*.md docs/*.png "$root/usr/share/doc/wallprof/"
gzip -9n "$root"/usr/share/man/*/*
strip --strip-unneeded "$root/usr/bin/wallprof" "$root/usr/lib/libwallprof.so"

cd "$1"
root=debian/wallprof
printf 'Source: wallprof\n\nPackage: wallprof\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O $root/usr/bin/wallprof $root/usr/lib/libwallprof.so)
mkdir $root/DEBIAN
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
cat >$root/DEBIAN/control <<END
Package: wallprof
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The wallprof authors}${DEBEMAIL:+ <$DEBEMAIL>}
Section: devel
Priority: optional
Installed-Size: $(du -sk $root/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: libjemalloc2
Description: profiler for the time that a program spends in its allocator
 A preloaded library and a command-line tool that give allocator time by stage
 and call site, with error bars.
END
chmod -R go=u-w $root
dpkg-deb --root-owner-group --build $root ..
