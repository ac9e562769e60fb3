# The CMake package, with the manual's example.

# install_into ROOT [VARIABLE=VALUE...]
install_into() {
	root=$1
	shift
	make -s -C "$ROOT" install BUILD="$BUILD" PREFIX=/usr DESTDIR="$PWD/$root" "$@" >out
}

# configure PREFIX [VERSION]
configure() {
	mkdir -p app && rm -rf app/build
	printf '#include <wallprof.h>\nint main(void) { WALLPROF_STAGE("hooked"); }\n' >app/app.c
	printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(app C)' 'enable_testing()' 'add_executable(app app.c)' \
		"find_package(wallprof ${2:-} REQUIRED NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)" >app/CMakeLists.txt
	sed -n '/^```cmake/,/^```/{/^```/d;p}' "$ROOT/docs/hooks.md" >>app/CMakeLists.txt
	cmake -S app -B app/build -DCMAKE_PREFIX_PATH="$PWD/$1"
}

builds_and_profiles() {
	rm -rf logs
	exits 0 configure "$1"
	exits 0 cmake --build app/build
	readelf -d app/build/app >dynamic
	lacks dynamic libwallprof
	exits 0 env WALLPROF_OUT="$PWD/logs/" ctest --test-dir app/build
	expect 'node("hooked").calls == 1'
}

test_cmake_finds_an_install_that_was_moved() {
	install_into staged LIBDIR="/usr/lib/$(cc -print-multiarch)"
	mv staged/usr moved
	builds_and_profiles moved

	install_into merged
	ln -s usr/lib merged/lib
	builds_and_profiles merged
	make -s -C "$ROOT" uninstall BUILD="$BUILD" PREFIX=/usr DESTDIR="$PWD/merged" >out
	same "$(find merged -name '*wallprof*')" ''
}

test_cmake_checks_the_version() {
	install_into root
	version=$(wallprof --version | cut -d ' ' -f 2)
	for wanted in 0.0.1 "$version EXACT" "0.0.1...$version"; do
		exits 0 configure root/usr "$wanted"
	done
	for wanted in 99 '0.0.1 EXACT' "0.0.1...<$version" 0.0.1...0.0.2; do
		exits 1 configure root/usr "$wanted"
		has err "version: $version"
	done
}
