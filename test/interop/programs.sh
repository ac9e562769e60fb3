# Real programs under the preload.

test_redis_with_a_benchmark_and_a_background_save() {
	wallprof run -q -o logs -- redis-server --port 0 --unixsocket redis.sock --dir . >server.log &
	trap 'redis-cli -s redis.sock shutdown nosave 2>/dev/null || true; wait' EXIT
	eventually redis-cli -s redis.sock ping
	redis-benchmark -s redis.sock -n 20000 -r 10000 -t set,lpush -q >out
	redis-cli -s redis.sock bgsave >out
	eventually grep 'Background saving terminated with success' server.log
	redis-cli -s redis.sock shutdown nosave
	wait $!
	expect '[.processes[] | [.allocator, .complete]] == [["jemalloc", true], ["jemalloc", true]]' '.allocator.allocations > 40000'
}

test_make_builds_this_project() {
	wallprof run -q -o logs -- make -s -j2 -C "$ROOT" BUILD="$PWD/made" library
	expect '(.processes | length) > 100 and every(.processes[]; .complete)' 'any(.processes[]; .exe | endswith("/cc1"))'
	same "$(ls logs | grep -v '\.log$')" ''
}

test_git_python_and_node() {
	profile sh -c 'git init -q . && seq 1000 >file && git add file &&
		git -c user.name=test -c user.email=test@example.org commit -qm one && git gc -q && git show HEAD:file' >out
	same "$(tail -n 1 out)" 1000
	expect 'every(.processes[]; .complete) and .allocator.allocations > 1000'

	echo 'import multiprocessing as m
if __name__ == "__main__":
    for method in "fork", "spawn":
        with m.get_context(method).Pool(2) as pool:
            print(sum(pool.map(abs, range(1000))))' >pool.py
	profile /usr/bin/python3 pool.py >out
	same "$(xargs <out)" '499500 499500'
	expect '(.processes | length) >= 5'

	profile WALLPROF_STACKS=all node -p 'Array.from({ length: 1e5 }, (_, i) => Buffer.from(`${i}`)).length' >out
	same "$(cat out)" 100000
	expect '.allocator.allocations > 1000'
}

test_java() {
	command -v javac >/dev/null || skip 'no JDK'
	echo 'class Main { public static void main(String[] a) { System.out.println(6 * 7); } }' >Main.java
	profile java Main.java >out
	same "$(cat out)" 42
	expect 'any(.processes[]; .threads > 5)'
}
