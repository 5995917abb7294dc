# What the scripts that run real applications have in common. Processes in `started` end with the script.
work=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; rm -rf "$work"' EXIT

maven() { mvn --batch-mode --quiet "$@" >&2; }
fail() { echo "FAILED: $*" >&2; tail -n 40 "$work"/*.log >&2 || true; exit 1; }
expect() { [[ $2 == $3 ]] || fail "$1: expected $3, got $2"; }

# Starts a Redis on $work/redis.sock and on a free loopback port, which it leaves in redis_port.
start_redis() {
  redis-server --port 0 --unixsocket "$work/redis.sock" --save "" --dir "$work" >/dev/null &
  started+=($!)
  until redis-cli -s "$work/redis.sock" ping >/dev/null 2>&1; do sleep 0.1; done
  for redis_port in $(seq 16400 16500); do
    [ "$(redis-cli -s "$work/redis.sock" config set bind 127.0.0.1 port "$redis_port")" != OK ] || break
  done
}
